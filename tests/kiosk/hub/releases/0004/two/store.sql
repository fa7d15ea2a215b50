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
INSERT INTO "alerts" VALUES('fcd397d8-8027-4baa-9da2-fd72da030a00','435585c9-fa93-4e12-a770-1294987356ed','2027-01-04 13:45:15.886057','backup_failed','The stick is full.',NULL,NULL);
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
INSERT INTO "changes" VALUES(1,'159d4cdf-3eec-4fde-b1e3-1627769285f0','2027-01-04 13:45:15.409109','joining (One)','products','3001',NULL,'{"code": "3001", "name": "Apples", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}','2027-01-04 13:45:15.409109','High Street',1);
INSERT INTO "changes" VALUES(2,'d5032fc0-0f0f-4661-b350-53e6f150e07e','2027-01-04 13:45:15.409110','joining (One)','products','4011',NULL,'{"code": "4011", "name": "Bananas", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}','2027-01-04 13:45:15.409110','High Street',2);
INSERT INTO "changes" VALUES(3,'86971181-d0e6-44e2-97c6-b6d164f33d6f','2027-01-04 13:45:15.409111','joining (One)','products','4046',NULL,'{"code": "4046", "name": "Avocado", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}','2027-01-04 13:45:15.409111','High Street',3);
INSERT INTO "changes" VALUES(4,'fda90f1a-82f1-4a0d-9f38-eea4b586f46e','2027-01-04 13:45:15.409112','joining (One)','products','4562',NULL,'{"code": "4562", "name": "Carrots", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}','2027-01-04 13:45:15.409112','High Street',4);
INSERT INTO "changes" VALUES(5,'554e5273-d879-4119-be0d-df2c730f4a08','2027-01-04 13:45:15.409604','joining (One)','prices','3001',NULL,'{"id": 1, "product": "3001", "store": null, "amount": "3.990000", "per": "kg", "currency": "EUR", "starts": null, "ends": null}','2027-01-04 13:45:15.409604','High Street',5);
INSERT INTO "changes" VALUES(6,'8a469d53-beba-4d03-8434-bc47f36de70d','2027-01-04 13:45:15.409605','joining (One)','prices','4011',NULL,'{"id": 2, "product": "4011", "store": null, "amount": "5.320000", "per": "kg", "currency": "EUR", "starts": null, "ends": null}','2027-01-04 13:45:15.409605','High Street',6);
INSERT INTO "changes" VALUES(7,'56758c8c-43f5-44ac-a9d0-c01ef5b412d3','2027-01-04 13:45:15.409606','joining (One)','prices','4046',NULL,'{"id": 3, "product": "4046", "store": null, "amount": "1.490000", "per": "each", "currency": "EUR", "starts": null, "ends": null}','2027-01-04 13:45:15.409606','High Street',7);
INSERT INTO "changes" VALUES(8,'7598288e-ff6f-4a62-8c95-12cc196e5145','2027-01-04 13:45:15.409607','joining (One)','prices','4562',NULL,'{"id": 4, "product": "4562", "store": null, "amount": "0.990000", "per": "kg", "currency": "EUR", "starts": null, "ends": null}','2027-01-04 13:45:15.409607','High Street',8);
INSERT INTO "changes" VALUES(9,'54b8196c-9fd6-4cfd-bad7-91d81bf6c9c8','2027-01-04 13:45:15.856979','Lee','prices','4562@High Street',NULL,'{"product": "4562", "amount": "0.80", "per": "kg", "currency": "EUR", "starts": null, "store": "High Street"}','2027-01-04 13:45:15.856766','Harbour',13);
INSERT INTO "changes" VALUES(10,'4a2a68da-b4e5-4bc8-a3e3-e5e56e576001','2027-01-04 13:45:15.864314','Lee','products','4046','{"code": "4046", "name": "Avocado", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}','{"code": "4046", "name": "Avocado", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": true}','2027-01-04 13:45:15.864101','Harbour',14);
INSERT INTO "changes" VALUES(11,'85950952-7d3f-4c8b-8a09-d1466b71f9a3','2027-01-04 13:45:15.874120','test','products','00101',NULL,'{"code": "00101", "name": "Leeks", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}','2027-01-04 13:45:15.873907','Harbour',15);
INSERT INTO "changes" VALUES(12,'072e1412-121f-4ad8-b4e0-e7f33cdbf5a6','2027-01-04 13:45:15.874425','test','prices','00101',NULL,'{"product": "00101", "amount": "1.50", "per": "kg", "currency": "EUR", "starts": null, "store": null}','2027-01-04 13:45:15.874212','Harbour',16);
INSERT INTO "changes" VALUES(13,'f99d0106-fd63-42f9-b940-dd9e13fb798a','2027-01-04 13:45:15.860473','Kim (One)','markdowns','5f856bb9-e648-4084-bd85-7fbbb5bd94f9',NULL,'{"id": "5f856bb9-e648-4084-bd85-7fbbb5bd94f9", "starts": "00:00:00", "ends": "00:00:00", "day": null, "product": "4011", "category": null, "percent": 50, "amount": null, "per": null}','2027-01-04 13:45:15.860473','High Street',9);
INSERT INTO "changes" VALUES(14,'bd041463-253f-4af6-b62e-52d79c319dea','2027-01-04 13:45:15.867283','Kim (One)','examples','aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa',NULL,'{"id": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "product": "3001", "source": "taught", "batch": "batch", "time": "2027-01-04 13:45:15.866099+00:00"}','2027-01-04 13:45:15.867283','High Street',10);
INSERT INTO "changes" VALUES(15,'8c5e5e83-f4a0-4690-83ae-d55c43076364','2027-01-04 13:45:15.870160','test (One)','products','101',NULL,'{"code": "101", "name": "Kale", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}','2027-01-04 13:45:15.870160','High Street',11);
INSERT INTO "changes" VALUES(16,'d38c9e75-fe97-4a2e-9519-4b38ca13f314','2027-01-04 13:45:15.870716','test (One)','prices','101',NULL,'{"product": "101", "amount": "2.00", "per": "kg", "currency": "EUR", "starts": null, "store": null}','2027-01-04 13:45:15.870716','High Street',12);
INSERT INTO "changes" VALUES(17,'22f77008-b386-4658-a7dc-f4e42748941c','2027-01-04 13:45:15.989451','','examples','',NULL,NULL,NULL,NULL,0);
INSERT INTO "changes" VALUES(18,'5edb1448-a0f9-4307-831b-e8411e12d0dd','2027-01-04 13:45:15.852981','Kim (Office)','prices','3001@Harbour',NULL,'{"product": "3001", "amount": "3.00", "per": "kg", "currency": "EUR", "starts": null, "store": "Harbour"}','2027-01-04 13:45:15.852981',NULL,17);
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
INSERT INTO "day_tallies" VALUES('2027-01-04','435585c9-fa93-4e12-a770-1294987356ed','3001','','','kg','printed','',1,2000000,500000,0,0,0,0,0,0);
INSERT INTO "day_tallies" VALUES('2027-01-04','435585c9-fa93-4e12-a770-1294987356ed','4562','','','kg','printed','',1,500000,500000,0,0,0,0,0,0);
CREATE TABLE examples (
	id TEXT NOT NULL, 
	product TEXT NOT NULL, 
	source TEXT NOT NULL, 
	batch TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(product) REFERENCES products (code)
);
INSERT INTO "examples" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','3001','taught','batch','2027-01-04 13:45:15.866099');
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
INSERT INTO "hour_tallies" VALUES('2027-01-04','435585c9-fa93-4e12-a770-1294987356ed','3001','','',13,1,2000000);
INSERT INTO "hour_tallies" VALUES('2027-01-04','435585c9-fa93-4e12-a770-1294987356ed','4562','','',13,1,500000);
CREATE TABLE identity (
	scale TEXT NOT NULL, 
	store TEXT NOT NULL, 
	is_demo BOOLEAN NOT NULL, name TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (scale)
);
INSERT INTO "identity" VALUES('435585c9-fa93-4e12-a770-1294987356ed','Harbour',0,'Two');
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
INSERT INTO "ledger" VALUES(1,'7d9e097f-0bd9-40d0-a72c-715b4ef7c146','sale','Harbour','435585c9-fa93-4e12-a770-1294987356ed','2027-01-04 13:40:15.882089','2027-01-04',NULL,NULL,'3001',2000000,'EUR',500000,'kg','{"name": "Apples", "second_name": "", "category": "", "language": "en", "packed": null, "price": "3.99", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2303001002003", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}','','a7803a7b78bcb9d766af283d0ff558797d898d4691aa5211b91f0d9a9bded537',0);
INSERT INTO "ledger" VALUES(2,'e05d88c1-418a-4a2c-9c29-16f089c9293f','print_result','Harbour','435585c9-fa93-4e12-a770-1294987356ed','2027-01-04 13:45:15.884492','2027-01-04','7d9e097f-0bd9-40d0-a72c-715b4ef7c146','printed',NULL,NULL,NULL,NULL,NULL,NULL,'a7803a7b78bcb9d766af283d0ff558797d898d4691aa5211b91f0d9a9bded537','6d6eb58ede2914573ff97c3e6750f889c8ccc50df63f0a336c0b23d06e951bc8',0);
INSERT INTO "ledger" VALUES(3,'9e8eeed8-9e4a-44e4-8257-e5e1d8b5f91b','sale','Harbour','435585c9-fa93-4e12-a770-1294987356ed','2027-01-04 13:40:16.182650','2027-01-04',NULL,NULL,'4562',500000,'EUR',500000,'kg','{"name": "Carrots", "second_name": "", "category": "", "language": "en", "packed": null, "price": "0.99", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2304562000507", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}','6d6eb58ede2914573ff97c3e6750f889c8ccc50df63f0a336c0b23d06e951bc8','ef07a69ec542d68809d278421f2db0d2b1af1040434927be137297d345860c72',0);
INSERT INTO "ledger" VALUES(4,'d0de0aef-e43b-4bb5-95fd-5b461ccc839e','print_result','Harbour','435585c9-fa93-4e12-a770-1294987356ed','2027-01-04 13:45:16.184301','2027-01-04','9e8eeed8-9e4a-44e4-8257-e5e1d8b5f91b','printed',NULL,NULL,NULL,NULL,NULL,NULL,'ef07a69ec542d68809d278421f2db0d2b1af1040434927be137297d345860c72','449e8349937cad2005dcf225bf717c1582d2eccbe4cbc88ab2bcb124a8fbc3ba',0);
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
INSERT INTO "prices" VALUES(5,'4562','High Street',800000,'kg','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(6,'101',NULL,2000000,'kg','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(7,'00101',NULL,1500000,'kg','EUR',NULL,NULL);
INSERT INTO "prices" VALUES(8,'3001','Harbour',3000000,'kg','EUR',NULL,NULL);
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
INSERT INTO "products" VALUES('4046','Avocado','','','0',NULL,'','',1,'','','','','','',1,'');
INSERT INTO "products" VALUES('4562','Carrots','','','0',NULL,'','',1,'','','','','','',0,'');
INSERT INTO "products" VALUES('00101','Leeks','','','0',NULL,'','',1,'','','','','','',0,'');
INSERT INTO "products" VALUES('101','Kale','','','0',NULL,'','',1,'','','','','','',0,'');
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
