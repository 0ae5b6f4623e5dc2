ALTER TABLE unit ADD symbol text;
INSERT INTO unit VALUES ('foot', 0.3048, 'ft');
INSERT INTO unit_log VALUES ('updated');
CREATE TABLE prefix AS SELECT 'kilo' AS name;
