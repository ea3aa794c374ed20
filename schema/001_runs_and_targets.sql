-- A piece of JSON that is stored once however many reports hold it: a report's body, a trace, the devices.
CREATE TABLE parts (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    digest  TEXT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX parts_by_digest ON parts (digest);

-- A result, without its time and volatile readings. In its body, each trace is replaced by the id of a part.
CREATE TABLE reports (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    body_id INTEGER NOT NULL UNIQUE REFERENCES parts,
    status  TEXT NOT NULL,
    summary TEXT NOT NULL
);

-- Every part that a report needs, its body included.
CREATE TABLE report_parts (
    report_id INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE,
    part_id   INTEGER NOT NULL REFERENCES parts,
    PRIMARY KEY (report_id, part_id)
) WITHOUT ROWID;
CREATE INDEX report_parts_by_part ON report_parts (part_id);

-- Runs in a row that gave the same result.
CREATE TABLE series (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    report_id    INTEGER NOT NULL REFERENCES reports,
    repeats      INTEGER NOT NULL DEFAULT 0,
    last_seen_at TEXT NOT NULL,
    change       TEXT NOT NULL, -- In words: how it differs from the series before
    last_worked  TEXT NOT NULL  -- JSON: for each failing target, its last good run at that time
);
CREATE INDEX series_by_report ON series (report_id);

CREATE TABLE runs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    series_id  INTEGER NOT NULL REFERENCES series,
    created_at TEXT NOT NULL,
    started_by TEXT NOT NULL,
    devices_id INTEGER NOT NULL REFERENCES parts
);
CREATE INDEX runs_by_series ON runs (series_id);
CREATE INDEX runs_by_devices ON runs (devices_id);

-- The runs that retention spares. The target '' is the machine itself.
CREATE TABLE last_good (
    target    TEXT PRIMARY KEY,
    run_id    INTEGER NOT NULL REFERENCES runs,
    judged_at TEXT NOT NULL
);

CREATE TABLE targets (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    path    TEXT NOT NULL,
    context TEXT NOT NULL,
    env     TEXT NOT NULL,
    source  TEXT NOT NULL,
    UNIQUE (path, context, env)
);

-- Retention deletes only runs. These remove whatever that leaves unused.
CREATE TRIGGER after_run AFTER DELETE ON runs BEGIN
    DELETE FROM series WHERE id = old.series_id AND NOT EXISTS (SELECT 1 FROM runs WHERE series_id = old.series_id);
    DELETE FROM parts WHERE id = old.devices_id
        AND NOT EXISTS (SELECT 1 FROM runs WHERE devices_id = old.devices_id)
        AND NOT EXISTS (SELECT 1 FROM report_parts WHERE part_id = old.devices_id);
END;

CREATE TRIGGER after_series AFTER DELETE ON series BEGIN
    DELETE FROM reports WHERE id = old.report_id AND NOT EXISTS (SELECT 1 FROM series WHERE report_id = old.report_id);
END;

CREATE TRIGGER after_report_part AFTER DELETE ON report_parts BEGIN
    DELETE FROM parts WHERE id = old.part_id
        AND NOT EXISTS (SELECT 1 FROM runs WHERE devices_id = old.part_id)
        AND NOT EXISTS (SELECT 1 FROM report_parts WHERE part_id = old.part_id);
END;
