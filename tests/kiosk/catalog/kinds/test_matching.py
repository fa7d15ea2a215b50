"""Product names as shops write them find their kind, and processed goods find none."""

import csv
import time

import pytest

from kiosk.catalog.kinds.matching import appearance_key, match_kind

ENGLISH = {
    "BANANAS": "banana",
    "ＢＡＮＡＮＡＳ": "banana",
    "Large Fuji Apples": "fuji",
    "Pink Lady": "pink-lady",
    "Kaiser": "bosc",
    "Russet": "russet-potato",
    "Red-Bell-Pepper": "red-bell-pepper",
    "Orange-Bell-Pepper": "orange-bell-pepper",
    "Peppers, Bell, Red": "red-bell-pepper",
    "Jalapeño Peppers": "jalapeno",
    "Banana Pepper": "banana-pepper",
    "Banana (Mild) Peppers": "banana-pepper",
    "Hot Green Peppers": "chili-pepper",
    "Cherry Tomatoes": "cherry-tomato",
    "TOMATO CHERRY": "cherry-tomato",
    "Yellow Cherry Tomatoes": "cherry-tomato",
    "Plum Tomatoes": "plum-tomato",
    "Lemon Grass": "lemongrass",
    "Lemon Thyme": "thyme",
    "Pineapple": "pineapple",
    "Grapefruit": "grapefruit",
    "Eggplant": "eggplant",
    "Zucchini Squash": "zucchini",
    "Shiitake Mushrooms": "shiitake",
    "Potatoes, Red, Sweet": "sweet-potato",
    "Sprouts, Brussels": "brussels-sprout",
    "Green Spring Onions": "spring-onion",
    "GRAPES RED SDLS": "red-grape",
    "Carrots (J.M.) 1kg": "carrot",
    "Kiwi Chile": "kiwifruit",
    "Gala Melon": "melon",
    "Lima Beans": "lima-bean",
    "Golden Raisins": "raisin",
    "Juice Oranges": "valencia-orange",
    "Salad Tomatoes": "tomato",
    "Butter Lettuce": "butterhead-lettuce",
    "Mint Leaves": "mint",
    "Dried Figs": "dried-fig",
    "Roasted Almonds": "almond",
    "Chinese chives": "garlic-chive",
    "Strawberries": "strawberry",
}
CHINESE = {
    "广东菜心（特价）": "choy-sum",
    "本地芹菜": "celery",
    "冬笋": "winter-bamboo-shoot",
    "雷笋": "lei-bamboo-shoot",
    "韭菜": "garlic-chive",
    "苹果梨": "asian-pear",
    "山东红富士苹果(大)": "fuji",
    "砂糖橘": "clementine",
    "葡萄柚": "grapefruit",
    "牛奶草莓": "strawberry",
    "精品圣女果500g": "cherry-tomato",
    "有機紅蘿蔔": "carrot",
    "蕃茄": "tomato",
    "士多啤梨": "strawberry",
    "黄瓜(老李)": "cucumber",
    "海南小台芒": "mango",
    "芒果干": "dried-mango",
    "西瓜子": "watermelon-seed",
    "香蕉 Banana": "banana",
}
GERMAN = {
    "Bio-Bananen": "banana",
    "Biobananen": "banana",
    "Möhren": "carrot",
    "MOEHREN": "carrot",
    "Mohren": "carrot",
    "Äpfel Braeburn Kl. I": "apple",
    "Paprika rot": "red-bell-pepper",
    "Grüner Spargel": "green-asparagus",
    "Rispentomaten": "vine-tomato",
    "Speisekartoffeln festkochend": "potato",
    "Granatapfel": "pomegranate",
    "Erdäpfel": "potato",
    "Saftorangen": "valencia-orange",
    "Kopfsalat": "butterhead-lettuce",
    "Rucola Salat": "arugula",
    "Knoblauchknolle": "garlic",
    "Zierkürbisse": "ornamental-gourd",
    "Erdbeeren 500g Schale": "strawberry",
    "Melone": "melon",
    "Limone": "lime",
    "Nüsslisalat": "lambs-lettuce",
}
FRENCH = {
    "Pomme de terre": "potato",
    "Pommes de terre spéciales frites": "potato",
    "Pommes Golden": "golden-delicious",
    "Poivrons rouges": "red-bell-pepper",
    "Tomates cerises": "cherry-tomato",
    "Tomate coeur de boeuf": "beefsteak-tomato",
    "Raisin": "grape",
    "Raisins blancs": "green-grape",
    "Raisins secs": "raisin",
    "Prunes rouges": "plum",
    "Citron": "lemon",
    "Citron bio vert": "lime",
    "Filet de citrons": "lemon",
    "Choux de Bruxelles": "brussels-sprout",
    "Poireaux": "leek",
    "PECHES JAUNES": "peach",
    "Pêche mûre": "peach",
    "Mûres": "blackberry",
    "Pomelo rose": "grapefruit",
    "Radis": "radish",
    "Oranges à jus": "valencia-orange",
}
SPANISH = {
    "Plátano de Canarias": "banana",
    "Plátanos machos": "plantain",
    "Lima": "lime",
    "Limón": "lemon",
    "Limones": "lemon",
    "Naranjas de zumo": "valencia-orange",
    "Pimientos verdes": "green-bell-pepper",
    "Tomates cherry": "cherry-tomato",
    "Jitomate saladet": "plum-tomato",
    "Palta Hass": "avocado",
    "Nueces": "walnut",
    "Coles de Bruselas": "brussels-sprout",
    "Patata para freír": "potato",
    "Sandía sin semillas": "watermelon",
    "Ciruelas pasas": "prune",
    "Hojas de laurel": "bay-leaf",
}
NOT_PRODUCE = [
    "Orange juice",
    "Juice, Orange",
    "Juice Apple",
    "Strawberry Yoghurt",
    "Oatly-Blueberry-Soyghurt",
    "Carrot cake",
    "Tomato ketchup",
    "Garlic bread",
    "Garlic Butter",
    "Potato Salad",
    "Pumpkin Pie",
    "Coconut Water",
    "Grape Leaves",
    "Roasted Peppers",
    "Black Pepper",
    "Peas & Carrots",
    "Kaiser Roll",
    "Gala Dinner",
    "Apple Watch",
    "Schweppes Lemon",
    "Orange 330ml",
    "Coco Pops",
    "苹果汁",
    "韭菜盒子",
    "草莓牛奶",
    "番茄炒蛋",
    "鳳梨酥",
    "萝卜干",
    "花椒",
    "Apple 苹果汁",
    "Apfelsaft",
    "Orangen Saft",
    "Kartoffelsalat",
    "Gurkensalat",
    "Nudelsalat",
    "Sauerkraut",
    "Schokobananen",
    "Paprika edelsüß",
    "Pommes frites",
    "Porc",
    "Jus de pomme",
    "Tarte aux pommes",
    "Salade de fruits",
    "Tomates farcies",
    "Lait de coco",
    "Zumo de naranja",
    "Tomate frito",
    "Crema de calabaza",
    "Fresas con nata",
    "Nuez moscada",
    "",
    "   ",
    "4011",
    "(,)",
    "🍌",
]


@pytest.mark.parametrize(("name", "kind_id"), (ENGLISH | CHINESE | GERMAN | FRENCH | SPANISH).items())
def test_a_name_finds_its_most_specific_kind(name, kind_id):
    kind = match_kind(name)
    assert kind and kind.id == kind_id


@pytest.mark.parametrize("name", NOT_PRODUCE)
def test_other_goods_find_no_kind(name):
    assert match_kind(name) is None


@pytest.mark.parametrize(("name", "english", "french"), [("Raisins", "raisin", "grape"), ("Prunes", "prune", "plum")])
def test_only_the_shops_language_settles_a_false_friend(name, english, french):
    assert match_kind(name) is None
    assert match_kind(name, "en").id == english
    assert match_kind(name, "fr").id == french


def test_the_name_outweighs_the_shops_language():
    assert match_kind("Raisins blancs", "en").id == "green-grape"


@pytest.mark.parametrize("piece", ["potato red ", "tomaten", "苹果", "A.", "(", "bio ", "1 "])
def test_a_huge_name_takes_no_more_than_linear_time(piece):
    started = time.process_time()
    match_kind(piece * 10_000)
    appearance_key(piece * 10_000)
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Bananen", "Bio-Bananen"),
        ("Banane", "Biobananen"),
        ("Banana", "Organic Bananas"),
        ("Strawberry", "STRAWBERRIES (SALE)"),
        ("Potato", "Potatoes -20%"),
        ("Melon", "Melons"),
        ("广东菜心", "广东菜心（特价）"),
        ("胡萝卜", "有機胡蘿蔔"),
        ("黄瓜", "黄瓜JM"),
        ("黄瓜", "黄瓜（绿源农场）"),
        ("Carrots", "Carrots (J.M.)"),
        ("Carrots", "Carrots JM"),
        ("CARROTS", "CARROTS JM"),
        ("Möhren", "Demeter Moehren (Hof Berger)"),
        ("Tomaten", "Ökologische Tomaten im Angebot"),
        ("Poireau", "Poireaux écologiques promo"),
        ("Limón", "Limones ecológicos en oferta"),
    ],
)
def test_organic_grower_and_offer_make_no_new_appearance(one, other):
    assert appearance_key(one) == appearance_key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("冬笋", "雷笋"),
        ("Fuji Apples", "Gala Apples"),
        ("Onions", "Red Onions"),
        ("ONIONS", "ONIONS RED"),
        ("Onions", "Onions (RED)"),
        ("Avocado", "Avocado XL"),
        ("Floury-Potato", "Solid-Potato"),
        ("Apples", "Apples (Gala from Hill Farm)"),
        ("Pommes de terre", "Pommes de terre, chair ferme"),
        ("Lime", "Limón"),
        ("Limone", "Lime"),
        ("Item 1", "Item 2"),
        ("Bio", "Sale"),
        ("Яблоки", "Груши"),
    ],
)
def test_other_differences_make_a_new_appearance(one, other):
    assert appearance_key(one) != appearance_key(other)


def kinds_of(names, language=None):
    kinds = {name: match_kind(name, language) for name in names}
    return {name: kind.id if kind else None for name, kind in kinds.items()}


def test_the_head_noun_wins_wherever_the_till_puts_it():
    expected = {
        "Lemon Cucumber": "cucumber",
        "EGGPLANT APPLE": "eggplant",
        "APPLE WINTER BANANA": "apple",
        "Tomato Black Prince": "tomato",
        "TOMATO BEEF": "beefsteak-tomato",
        "SEEDS PUMPKIN": "pumpkin-seed",
        "LEAVES BANANA": "banana-leaf",
        "Thymian Zitrone": "thyme",
        "Kartoffeln Trüffel": "potato",
        "Apfel Ananasrenette": "apple",
        "Pflaumen Tomaten": "plum-tomato",
        "Frucht Drachen": "dragon-fruit",
        "花菜头": "cauliflower",
        "余干辣椒": "chili-pepper",
    }
    assert kinds_of(expected) == expected


def test_two_nouns_of_which_either_may_be_the_head_find_no_kind():
    names = ["Garlic Onion", "Mango Peach", "Paprika Tomaten", "Cebolla zanahoria"]
    assert kinds_of(names) == dict.fromkeys(names)


def test_a_stated_colour_outweighs_a_vegetables_usual_one():
    expected = {"红螺丝椒": "red-chili", "青美人椒": "green-chili", "Stangenbohnen gelb": "wax-bean"}
    assert kinds_of(expected) == expected


def test_link_words_may_change_and_the_last_word_may_be_cut_short():
    expected = {
        "Noix cajou": "cashew",
        "Nuez del Brasil": "brazil-nut",
        "Choux de Brux.": "brussels-sprout",
        "Pommes de T Nicola": "potato",
        "Pomme de Touraine": "apple",
    }
    assert kinds_of(expected) == expected


def test_a_part_of_a_plant_is_not_the_plant():
    names = [
        *("苦瓜尖", "芋头梗", "韭菜根", "桃仁"),
        *("Taro Stems", "Kohlrabi Greens", "LEAVES GRAPE", "SPROUTS ONION", "Apricot Kernels", "Cauliflower Leaves"),
        "GREENS RADISH",
        *("Selleriegrün", "Korianderwurzel", "Kirschkerne", "Zwiebelsprossen"),
        *("Fanes de carotte", "Racine de coriandre", "Tallo de cebolla", "Hueso de aguacate"),
    ]
    assert kinds_of(names) == dict.fromkeys(names)


def test_a_kind_keeps_the_part_that_it_is_or_is_sold_with():
    expected = {
        "Taro Root": "taro",
        "Asparagus Tips": "asparagus",
        "Carrot w/ tops": "carrot",
        "菠菜苗": "spinach",
        "核桃仁": "walnut",
        "Mandelkerne": "almond",
        "Kürbiskerne": "pumpkin-seed",
        "Orangen m. Blatt": "orange",
        "Tige de rhubarbe": "rhubarb",
        "Puntas de espárrago": "asparagus",
    }
    assert kinds_of(expected) == expected


def test_what_is_only_named_after_produce_finds_no_kind():
    names = ["Spiny Gourd", "Cherry Red Lipstick", "Currykraut", "Noix de pétoncle", "Caña de pescar", "菠萝包"]
    assert kinds_of(names) == dict.fromkeys(names)


def test_a_tag_does_not_lose_the_match():
    expected = {
        "Persil ROB": "parsley",
        "LEEK BOS": "leek",
        "ABC Ginger": "ginger",
        "Granada ELX": "pomegranate",
        "PLEMON": "lemon",
        "ORGCELERY": "celery",
        "Banana overripe": "banana",
        "八成熟猕猴桃": "kiwifruit",
        "熟柿子": "persimmon",
        "熟花生": "peanut",
        "苹果统货": "apple",
    }
    assert kinds_of(expected) == expected


def test_a_word_is_not_taken_for_a_tag():
    names = ["APPLE JUI", "Tomato SAUC", "CHERRY POP", "LEMON PLEDGE", "Snapple", "Rancho", "Slime", "熟毛豆"]
    assert kinds_of(names) == dict.fromkeys(names)


RIGHT_KINDS = {
    "names-wrong.csv": """
        mango mango asian-pear mustard-stem beet none red-chili chili-pepper plum-tomato pear prickly-pear none
        wax-bean canary-melon cherry-tomato tomato turnip-greens none bean-sprout potato brazil-nut none""",
    "names-missed.csv": """
        avocado avocado zucchini butternut-squash beefsteak-tomato watermelon grapefruit none clementine walnut
        water-spinach water-bamboo komatsuna banana banana""",
}


@pytest.mark.parametrize("language", [None, "en", "zh", "de", "fr", "es"])
@pytest.mark.parametrize("file_name", RIGHT_KINDS)
def test_real_tills_names_find_the_right_kind_or_none(shared, file_name, language):
    with (shared / "catalogs" / "tills" / file_name).open(encoding="utf-8-sig", newline="") as file:
        names = [row["name"] for row in csv.DictReader(file)]
    found = [kind_id or "none" for kind_id in kinds_of(names, language).values()]
    assert found == RIGHT_KINDS[file_name].split()
