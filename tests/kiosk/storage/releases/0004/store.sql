BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE alerts (
	id TEXT NOT NULL, 
	scale TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	closed DATETIME, 
	closed_by TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE bookmarks (
	job TEXT NOT NULL, 
	entry INTEGER NOT NULL, 
	PRIMARY KEY (job)
);
CREATE TABLE changes (
	id INTEGER NOT NULL, 
	uuid TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	author TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	"before" JSON, 
	"after" JSON, agreed DATETIME, branch TEXT, place INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "changes" VALUES(1,'4d5aecc4-1255-4aad-b8f5-8d06cd5850c9','2027-01-04 13:44:05.393324','test','products','3001',NULL,'{"code": "3001", "name": "Apples", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(2,'b11f35b5-c473-4a7e-84cd-bcf6a6876958','2027-01-04 13:44:05.393324','test','products','4011',NULL,'{"code": "4011", "name": "Bananas", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(3,'5d72d352-6ec6-41a3-8cea-352aab1177c9','2027-01-04 13:44:05.393324','test','products','4046',NULL,'{"code": "4046", "name": "Avocado", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(4,'3207a635-5997-41f9-b45e-65213dafd094','2027-01-04 13:44:05.393324','test','products','4562',NULL,'{"code": "4562", "name": "Carrots", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(5,'be98cdb1-211f-4ac0-8b97-244107a75936','2027-01-04 13:44:05.394358','test','prices','3001',NULL,'{"product": "3001", "amount": "3.99", "per": "kg", "currency": "EUR", "starts": null, "store": null}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(6,'26a1dbb1-ed09-4dce-b81d-5a701ea32467','2027-01-04 13:44:05.394358','test','prices','4011',NULL,'{"product": "4011", "amount": "5.32", "per": "kg", "currency": "EUR", "starts": null, "store": null}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(7,'a4248d64-6dbd-48c6-9830-3fc34657d915','2027-01-04 13:44:05.394358','test','prices','4046',NULL,'{"product": "4046", "amount": "1.49", "per": "each", "currency": "EUR", "starts": null, "store": null}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(8,'2c92d4aa-28bc-4149-a630-6cd4e01873d6','2027-01-04 13:44:05.394358','test','prices','4562',NULL,'{"product": "4562", "amount": "0.99", "per": "kg", "currency": "EUR", "starts": null, "store": null}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(9,'c555ba53-9221-41cd-994a-85eedffad033','2027-01-04 13:44:05.397843','test','prices','4046',NULL,'{"product": "4046", "amount": "1.59", "per": "each", "currency": "EUR", "starts": null, "store": null}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(10,'d80a409d-4ba9-4ec5-8aca-7dc0b1d675d7','2027-01-04 13:44:05.400291','Kim','prices','4562',NULL,'{"product": "4562", "amount": "7.00", "per": "kg", "currency": "EUR", "starts": "2027-01-10 06:00:00+00:00", "store": null}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(11,'de11c0fe-1187-4d59-be34-dbd714ff2443','2027-01-04 13:44:05.401742','Kim','markdowns','evening',NULL,'{"id": "evening", "starts": "18:00:00", "ends": "21:00:00", "day": null, "product": "3001", "category": null, "percent": 20, "amount": null, "per": null}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(12,'43acf1f8-6ba0-43a3-b024-c9fdb63ee011','2027-01-04 13:44:05.525486','Kim','examples','930b026796b00b07f77219348dedc0b05b014098533a75de573eb29c762edae2',NULL,'{"id": "930b026796b00b07f77219348dedc0b05b014098533a75de573eb29c762edae2", "product": "3001", "source": "taught", "batch": "batch", "time": "2027-01-04 13:44:05.523710+00:00"}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(13,'85713c78-1eef-48a7-86d4-2acccf1f967c','2027-01-04 13:44:05.544095','Kim','examples','6e84c31e21a7f4d75b7bb487efb568ad9e0a878d38ddcebd5f045d4bb211d2fc',NULL,'{"id": "6e84c31e21a7f4d75b7bb487efb568ad9e0a878d38ddcebd5f045d4bb211d2fc", "product": "4011", "source": "taught", "batch": "batch", "time": "2027-01-04 13:44:05.543184+00:00"}',NULL,NULL,NULL);
INSERT INTO "changes" VALUES(14,'a928382d-9439-47b1-af0b-bf7da04ce805','2027-01-04 13:44:05.564121','Kim','examples','3c8ce412edb950d7385edda7d0f86575e16b48d38038332d4457849f1cab0e20',NULL,'{"id": "3c8ce412edb950d7385edda7d0f86575e16b48d38038332d4457849f1cab0e20", "product": "4011", "source": "doubtful", "batch": "batch", "time": "2027-01-04 13:44:05.563213+00:00"}',NULL,NULL,NULL);
CREATE TABLE day_tallies (
	day DATE NOT NULL, 
	scale TEXT NOT NULL, 
	product TEXT NOT NULL, 
	category TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	unit TEXT NOT NULL, 
	status TEXT NOT NULL, 
	flag TEXT NOT NULL, 
	labels BIGINT NOT NULL, 
	total BIGINT NOT NULL, 
	quantity BIGINT NOT NULL, 
	at_stake BIGINT NOT NULL, 
	looked BIGINT NOT NULL, 
	first BIGINT NOT NULL, 
	among BIGINT NOT NULL, 
	timed BIGINT NOT NULL, 
	seconds BIGINT NOT NULL, 
	PRIMARY KEY (day, scale, product, category, purpose, unit, status, flag)
)
 WITHOUT ROWID

;
INSERT INTO "day_tallies" VALUES('2027-01-04','ff78590e-e230-4068-a707-5040dd5ddda1','3001','','','kg','printed','',1,2000000,500000,0,0,0,0,0,0);
INSERT INTO "day_tallies" VALUES('2027-01-04','ff78590e-e230-4068-a707-5040dd5ddda1','3001','','','kg','voided','wrong_item',1,2000000,500000,2000000,0,0,0,0,0);
INSERT INTO "day_tallies" VALUES('2027-01-04','ff78590e-e230-4068-a707-5040dd5ddda1','4011','','','kg','printed','',1,2660000,500000,0,0,0,0,0,0);
CREATE TABLE examples (
	id TEXT NOT NULL, 
	product TEXT NOT NULL, 
	source TEXT NOT NULL, 
	batch TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(product) REFERENCES products (code)
);
INSERT INTO "examples" VALUES('930b026796b00b07f77219348dedc0b05b014098533a75de573eb29c762edae2','3001','taught','batch','2027-01-04 13:44:05.523710');
INSERT INTO "examples" VALUES('6e84c31e21a7f4d75b7bb487efb568ad9e0a878d38ddcebd5f045d4bb211d2fc','4011','taught','batch','2027-01-04 13:44:05.543184');
INSERT INTO "examples" VALUES('3c8ce412edb950d7385edda7d0f86575e16b48d38038332d4457849f1cab0e20','4011','doubtful','batch','2027-01-04 13:44:05.563213');
CREATE TABLE files (
	name TEXT NOT NULL, 
	part INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (name, part)
);
CREATE TABLE hour_tallies (
	day DATE NOT NULL, 
	scale TEXT NOT NULL, 
	product TEXT NOT NULL, 
	category TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	hour INTEGER NOT NULL, 
	labels BIGINT NOT NULL, 
	total BIGINT NOT NULL, 
	PRIMARY KEY (day, scale, product, category, purpose, hour)
)
 WITHOUT ROWID

;
INSERT INTO "hour_tallies" VALUES('2027-01-04','ff78590e-e230-4068-a707-5040dd5ddda1','3001','','',13,1,2000000);
INSERT INTO "hour_tallies" VALUES('2027-01-04','ff78590e-e230-4068-a707-5040dd5ddda1','4011','','',13,1,2660000);
CREATE TABLE identity (
	scale TEXT NOT NULL, 
	store TEXT NOT NULL, 
	is_demo BOOLEAN NOT NULL, name TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (scale)
);
INSERT INTO "identity" VALUES('ff78590e-e230-4068-a707-5040dd5ddda1','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b',0,'');
CREATE TABLE imports (
	file TEXT NOT NULL, 
	stamp TEXT NOT NULL, 
	PRIMARY KEY (file)
);
CREATE TABLE ledger (
	id INTEGER NOT NULL, 
	uuid TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	store TEXT NOT NULL, 
	scale TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	day DATE NOT NULL, 
	sale TEXT, 
	outcome TEXT, 
	product TEXT, 
	total BIGINT, 
	currency TEXT, 
	quantity BIGINT, 
	unit TEXT, 
	details JSON, 
	previous_hash TEXT NOT NULL, 
	hash TEXT NOT NULL, utc_offset INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (uuid)
);
INSERT INTO "ledger" VALUES(1,'d24455e7-9871-4b18-aa57-c30ce1ae10ae','sale','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:39:05.582076','2027-01-04',NULL,NULL,'4011',2660000,'EUR',500000,'kg','{"name": "Bananas", "second_name": "", "category": "", "language": "en", "packed": null, "price": "5.32", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2304011002663", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}','','937898eeec90ce324470e5e5213576841523dd13c014a00793036e504a53ea68',0);
INSERT INTO "ledger" VALUES(2,'142a66d9-d47a-40d7-99da-7228f368b051','print_result','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:44:05.585773','2027-01-04','d24455e7-9871-4b18-aa57-c30ce1ae10ae','printed',NULL,NULL,NULL,NULL,NULL,NULL,'937898eeec90ce324470e5e5213576841523dd13c014a00793036e504a53ea68','dc96436b2373221d928ad4ba49fe5ead239eda0ed606b083b6a1637789417f7d',0);
INSERT INTO "ledger" VALUES(3,'468a1c5d-9690-449f-9bb7-b999bd4b034f','sale','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:39:05.603047','2027-01-04',NULL,NULL,'3001',2000000,'EUR',500000,'kg','{"name": "Apples", "second_name": "", "category": "", "language": "en", "packed": null, "price": "3.99", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2303001002003", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}','dc96436b2373221d928ad4ba49fe5ead239eda0ed606b083b6a1637789417f7d','91715ba15a297131181deb344da7e3755bb434bf387e126f5a19004c51f90ac1',0);
INSERT INTO "ledger" VALUES(4,'96ba384e-472c-42ef-a874-66d4fa22c07d','print_result','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:44:05.604794','2027-01-04','468a1c5d-9690-449f-9bb7-b999bd4b034f','printed',NULL,NULL,NULL,NULL,NULL,NULL,'91715ba15a297131181deb344da7e3755bb434bf387e126f5a19004c51f90ac1','e7a0cec0d22af3399e388d64d5b3fd2614a2fadb07060a649d835233067ec6ec',0);
INSERT INTO "ledger" VALUES(5,'97a2d458-2bbf-4bca-a0a0-059a9bca7bf3','sale','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:39:05.605945','2027-01-04',NULL,NULL,'3001',2000000,'EUR',500000,'kg','{"name": "Apples", "second_name": "", "category": "", "language": "en", "packed": null, "price": "3.99", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2303001002003", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}','e7a0cec0d22af3399e388d64d5b3fd2614a2fadb07060a649d835233067ec6ec','345193cf148e2618078607f08ea2b0fc43165c003fd5a745f54a0206a22d4bc0',0);
INSERT INTO "ledger" VALUES(6,'d66a92de-5db6-44f6-a12f-b69edf85a474','print_result','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:44:05.606806','2027-01-04','97a2d458-2bbf-4bca-a0a0-059a9bca7bf3','printed',NULL,NULL,NULL,NULL,NULL,NULL,'345193cf148e2618078607f08ea2b0fc43165c003fd5a745f54a0206a22d4bc0','66026e1d79fcbe82900f2cb011d671ddde457b724bba867e03738ebb245c47a8',0);
INSERT INTO "ledger" VALUES(7,'afb2721c-8ab7-4d6d-87b5-e3a58d44ae06','void','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:44:05.607457','2027-01-04','97a2d458-2bbf-4bca-a0a0-059a9bca7bf3','wrong_item',NULL,NULL,NULL,NULL,NULL,NULL,'66026e1d79fcbe82900f2cb011d671ddde457b724bba867e03738ebb245c47a8','833fdb47e5fef0f0306fed3c5ff4edf3ca85a527024ac40d098522a533cf38d7',0);
INSERT INTO "ledger" VALUES(8,'10dd3c62-e30a-428e-a984-63e71af6f637','flag','f153401b-8c1b-4d56-8efc-c1a4d5e20b8b','ff78590e-e230-4068-a707-5040dd5ddda1','2027-01-04 13:44:05.607457','2027-01-04','97a2d458-2bbf-4bca-a0a0-059a9bca7bf3','wrong_item',NULL,NULL,NULL,NULL,NULL,NULL,'833fdb47e5fef0f0306fed3c5ff4edf3ca85a527024ac40d098522a533cf38d7','7349117cebeba4981dbc872539106740aeca97d54d9297a56890e907e9212aaf',0);
CREATE TABLE markdowns (
	id TEXT NOT NULL, 
	product TEXT, 
	category TEXT, 
	percent INTEGER, 
	amount BIGINT, 
	per TEXT, 
	starts TIME NOT NULL, 
	ends TIME NOT NULL, 
	day DATE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(product) REFERENCES products (code)
);
INSERT INTO "markdowns" VALUES('evening','3001',NULL,20,NULL,NULL,'18:00:00.000000','21:00:00.000000',NULL);
CREATE TABLE model_choices (
	id INTEGER NOT NULL, 
	version TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE pins (
	name TEXT NOT NULL, 
	hash TEXT NOT NULL, role TEXT DEFAULT 'manager' NOT NULL, failures INTEGER DEFAULT '0' NOT NULL, failed DATETIME, 
	PRIMARY KEY (name)
);
INSERT INTO "pins" VALUES('manager','scrypt$16384$8$1$502946ac41e81662b4733dd2f05ec33b$0e589b531e6ee83b0ad09630595ce22e36742c7b63cd87789e62ce764b17adaf1c6607ccfb5c36241964481d53097ad251ef41da388860486d3c062acca9e243','manager',0,NULL);
INSERT INTO "pins" VALUES('Kim','scrypt$16384$8$1$b60e2fdcd9920ea9abd018d1aa9b41b5$593ee59994ec8ab20c4284c59429adfbee4875ec736b50695cbf9d9ceb62eca80ec2307e04d54a24acccba8f85b22d2b5c03bf0b25b32f27f57f67b61f9feb35','staff',0,NULL);
CREATE TABLE prices (
	id INTEGER NOT NULL, 
	product TEXT NOT NULL, 
	store TEXT, 
	amount BIGINT NOT NULL, 
	per TEXT NOT NULL, 
	currency TEXT NOT NULL, 
	starts DATETIME, 
	ends DATETIME, 
	PRIMARY KEY (id), 
	FOREIGN KEY(product) REFERENCES products (code)
);
INSERT INTO "prices" VALUES(1,'3001',NULL,3990000,'kg','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(2,'4011',NULL,5320000,'kg','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(3,'4046',NULL,1490000,'each','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(4,'4562',NULL,990000,'kg','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(5,'4046',NULL,1590000,'each','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(6,'4562',NULL,7000000,'kg','EUR','2027-01-10 06:00:00.000000',NULL);
CREATE TABLE products (
	code TEXT NOT NULL, 
	name TEXT NOT NULL, 
	second_name TEXT NOT NULL, 
	category TEXT NOT NULL, 
	tare_grams TEXT NOT NULL, 
	shelf_life_days INTEGER, 
	kind TEXT NOT NULL, 
	looks_like TEXT NOT NULL, 
	on_sale BOOLEAN NOT NULL, origin TEXT DEFAULT '' NOT NULL, note TEXT DEFAULT '' NOT NULL, till_code TEXT DEFAULT '' NOT NULL, ean TEXT DEFAULT '' NOT NULL, gtin TEXT DEFAULT '' NOT NULL, picture TEXT DEFAULT '' NOT NULL, sold_out BOOLEAN DEFAULT 0 NOT NULL, recipe TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (code)
);
INSERT INTO "products" VALUES('3001','Apples','','','0',NULL,'','',1,'','','','','','',0,'');
INSERT INTO "products" VALUES('4011','Bananas','','','0',NULL,'','',1,'','','','','','',0,'');
INSERT INTO "products" VALUES('4046','Avocado','','','0',NULL,'','',1,'','','','','','',0,'');
INSERT INTO "products" VALUES('4562','Carrots','','','0',NULL,'','',1,'','','','','','',0,'');
CREATE TABLE scales (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	currency TEXT NOT NULL, 
	unit TEXT NOT NULL, 
	is_office BOOLEAN NOT NULL, 
	settings JSON NOT NULL, 
	role TEXT, 
	synced DATETIME, 
	clock_ahead BIGINT, 
	head TEXT, 
	faults JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE senders (
	role TEXT NOT NULL, 
	scale TEXT NOT NULL, 
	PRIMARY KEY (role, scale)
);
CREATE INDEX ix_prices_product ON prices (product);
CREATE INDEX ix_examples_product ON examples (product);
CREATE INDEX ix_changes_subject ON changes (subject, id);
CREATE UNIQUE INDEX ix_ledger_sale ON ledger (sale, kind, outcome);
CREATE INDEX ix_ledger_day ON ledger (kind, day);
CREATE TRIGGER ledger_no_delete BEFORE DELETE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE INDEX ix_alerts_closed ON alerts (closed);
CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE INDEX ix_ledger_product ON ledger (day, product) WHERE product IS NOT NULL;
CREATE UNIQUE INDEX ix_changes_uuid ON changes (uuid);
CREATE INDEX ix_changes_key ON changes (subject, "key");
CREATE INDEX ix_changes_agreed ON changes (agreed);
CREATE INDEX ix_changes_place ON changes (place);
CREATE INDEX ix_day_tallies_empty ON day_tallies (labels) WHERE labels = 0;
CREATE INDEX ix_hour_tallies_empty ON hour_tallies (labels) WHERE labels = 0;
CREATE TRIGGER tally AFTER INSERT ON ledger BEGIN INSERT INTO day_tallies (day, scale, product, category, purpose, unit, status, flag, labels, total, quantity, at_stake, looked, first, among, timed, seconds) SELECT facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.unit, facts.status, facts.flag, sum(facts.sign * facts.labels) AS labels, sum(facts.sign * facts.total) AS total, sum(facts.sign * facts.quantity) AS quantity, sum(facts.sign * facts.at_stake) AS at_stake, sum(facts.sign * facts.looked) AS looked, sum(facts.sign * facts.first) AS first, sum(facts.sign * facts.among) AS among, sum(facts.sign * facts.timed) AS timed, sum(facts.sign * facts.seconds) AS seconds 
FROM (SELECT ledger.day AS day, ledger.scale AS scale, ledger.product AS product, coalesce(CAST(JSON_EXTRACT(ledger.details, '$."category"') AS VARCHAR), '') AS category, coalesce(ledger.outcome, '') AS purpose, ledger.unit AS unit, CASE WHEN (EXISTS (SELECT later.kind 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'void' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END)) THEN 'voided' ELSE coalesce((SELECT later.outcome 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'print_result' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC
 LIMIT 1 OFFSET 0), 'unknown') END AS status, coalesce((SELECT later.outcome 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'flag' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC
 LIMIT 1 OFFSET 0), '') AS flag, 1 AS labels, ledger.total AS total, ledger.quantity AS quantity, coalesce((SELECT coalesce(CAST(round(CAST(CAST(JSON_EXTRACT(later.details, '$."at_stake"') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT), ledger.total) AS coalesce_1 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'flag' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC
 LIMIT 1 OFFSET 0), 0) AS at_stake, CASE WHEN (CAST(JSON_EXTRACT(ledger.details, '$."model"') AS VARCHAR) IS NOT NULL) THEN 1 ELSE 0 END AS looked, CASE WHEN (CAST(JSON_EXTRACT(ledger.details, '$."offered"[0][0]') AS VARCHAR) = ledger.product) THEN 1 ELSE 0 END AS first, CASE WHEN ((CAST(JSON_EXTRACT(ledger.details, '$."offered"') AS VARCHAR)) LIKE '%' || '"' || ledger.product || '"' || '%') THEN 1 ELSE 0 END AS among, CASE WHEN (CAST(round(CAST(CAST(JSON_EXTRACT(ledger.details, '$."seconds"') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT) <= 120000000) THEN 1 ELSE 0 END AS timed, CASE WHEN (CAST(round(CAST(CAST(JSON_EXTRACT(ledger.details, '$."seconds"') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT) <= 120000000) THEN CAST(round(CAST(CAST(JSON_EXTRACT(ledger.details, '$."seconds"') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT) ELSE 0 END AS seconds, signs.sign AS sign 
FROM (SELECT coalesce(added.sale, added.uuid) AS sale, min(added.id) AS low, max(added.id) AS high 
FROM (SELECT NEW.id AS id, NEW.uuid AS uuid, NEW.sale AS sale) AS added GROUP BY coalesce(added.sale, added.uuid)) AS touched JOIN ledger ON ledger.uuid = touched.sale JOIN (SELECT 1 AS sign UNION ALL SELECT -1 AS anon_1) AS signs ON ledger.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END 
WHERE ledger.product IS NOT NULL
 LIMIT 2147483647 OFFSET 0) AS facts GROUP BY facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.unit, facts.status, facts.flag 
HAVING sum(facts.sign * facts.labels) != 0 OR sum(facts.sign * facts.total) != 0 OR sum(facts.sign * facts.quantity) != 0 OR sum(facts.sign * facts.at_stake) != 0 OR sum(facts.sign * facts.looked) != 0 OR sum(facts.sign * facts.first) != 0 OR sum(facts.sign * facts.among) != 0 OR sum(facts.sign * facts.timed) != 0 OR sum(facts.sign * facts.seconds) != 0 ON CONFLICT (day, scale, product, category, purpose, unit, status, flag) DO UPDATE SET labels = (day_tallies.labels + excluded.labels), total = (day_tallies.total + excluded.total), quantity = (day_tallies.quantity + excluded.quantity), at_stake = (day_tallies.at_stake + excluded.at_stake), looked = (day_tallies.looked + excluded.looked), first = (day_tallies.first + excluded.first), among = (day_tallies.among + excluded.among), timed = (day_tallies.timed + excluded.timed), seconds = (day_tallies.seconds + excluded.seconds);
DELETE FROM day_tallies WHERE day_tallies.labels = 0;
INSERT INTO hour_tallies (day, scale, product, category, purpose, hour, labels, total) SELECT facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.hour, sum(facts.sign * facts.labels) AS labels, sum(facts.sign * facts.total) AS total 
FROM (SELECT ledger.day AS day, ledger.scale AS scale, ledger.product AS product, coalesce(CAST(JSON_EXTRACT(ledger.details, '$."category"') AS VARCHAR), '') AS category, coalesce(ledger.outcome, '') AS purpose, ((CAST(60 * CAST(STRFTIME('%H', ledger.time) AS INTEGER) + CAST(STRFTIME('%M', ledger.time) AS INTEGER) AS INTEGER) + ledger.utc_offset + 1440) / 60) % 24 AS hour, 1 AS labels, ledger.total AS total, signs.sign * CASE WHEN (CASE WHEN (EXISTS (SELECT later.kind 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'void' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END)) THEN 'voided' ELSE coalesce((SELECT later.outcome 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'print_result' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC
 LIMIT 1 OFFSET 0), 'unknown') END IN ('printed', 'unknown')) THEN 1 ELSE 0 END AS sign 
FROM (SELECT coalesce(added.sale, added.uuid) AS sale, min(added.id) AS low, max(added.id) AS high 
FROM (SELECT NEW.id AS id, NEW.uuid AS uuid, NEW.sale AS sale) AS added GROUP BY coalesce(added.sale, added.uuid)) AS touched JOIN ledger ON ledger.uuid = touched.sale JOIN (SELECT 1 AS sign UNION ALL SELECT -1 AS anon_1) AS signs ON ledger.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END 
WHERE ledger.product IS NOT NULL
 LIMIT 2147483647 OFFSET 0) AS facts GROUP BY facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.hour 
HAVING sum(facts.sign * facts.labels) != 0 OR sum(facts.sign * facts.total) != 0 ON CONFLICT (day, scale, product, category, purpose, hour) DO UPDATE SET labels = (hour_tallies.labels + excluded.labels), total = (hour_tallies.total + excluded.total);
DELETE FROM hour_tallies WHERE hour_tallies.labels = 0; END;
COMMIT;
