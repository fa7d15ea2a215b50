"""Product names as shops write them find their kind, and processed goods find none."""

import time

import pytest

from kiosk.catalog.kinds import appearance_key, match_kind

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
def test_other_differences_do(one, other):
    assert appearance_key(one) != appearance_key(other)
