-- A database as schema version 3 wrote it. It is never edited.
PRAGMA application_id = 1280591954;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE blocks (
        chat INTEGER NOT NULL,
        first_id INTEGER NOT NULL,
        number INTEGER NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (chat, first_id, number)
    );
INSERT INTO "blocks" VALUES(1,2,0,X'020002000200020005000200050002000200020002000500020002000200020002000200020002000500020005000000000000000000000000000000000000004100610041006100410161018101A1014100C100010141018101C100E1004100C100010141018101C100E1008101A10141006100C100E1004100C100010141018101010121014100610041006100C100E100C100E10041006100C100E100C100E1004100C100010141018101C100E1006100E10021016101A101');
CREATE TABLE checkpoints (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        name TEXT NOT NULL,
        at REAL NOT NULL,
        last_id INTEGER NOT NULL,
        cause TEXT NOT NULL,
        record TEXT NOT NULL
    );
INSERT INTO "checkpoints" VALUES(1,'telegram:1001','before-new-3',1804075260.0,3,'new','{"epoch":0,"reset_at":0,"expired_through":0,"summary_id":0,"hook_id":1,"summarised_through":0,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":0,"images_after":0,"shown":{},"left_out":[],"rewound":[],"pins":[],"notes":[],"notes_shown":[]}');
INSERT INTO "checkpoints" VALUES(2,'telegram:1001','early',1804075380.0,7,'command','{"epoch":1,"reset_at":4,"expired_through":0,"summary_id":0,"hook_id":5,"summarised_through":4,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":0,"images_after":0,"shown":{},"left_out":[],"rewound":[],"pins":[],"notes":[],"notes_shown":[]}');
INSERT INTO "checkpoints" VALUES(3,'telegram:1001','before-compaction-13',1804075620.0,13,'compaction','{"epoch":1,"reset_at":4,"expired_through":0,"summary_id":0,"hook_id":5,"summarised_through":4,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":7,"images_after":0,"shown":{},"left_out":[],"rewound":[],"pins":["no nuts"],"notes":[],"notes_shown":[]}');
CREATE TABLE chores (
        task INTEGER NOT NULL,
        session_id TEXT NOT NULL,
        through INTEGER NOT NULL,
        reached INTEGER NOT NULL,
        PRIMARY KEY (task, session_id, through)
    ) WITHOUT ROWID;
CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        at REAL NOT NULL,
        trace_id TEXT NOT NULL,
        type TEXT NOT NULL,
        data TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,'telegram:1002',1804075200.0,'ffa9e3efa9261e3b','hook_context_added','{"entry_id":2}');
INSERT INTO "events" VALUES(2,'telegram:1002',1804075200.0,'ffa9e3efa9261e3b','turn_finished','{"outcome":"answered","input_tokens":1754,"output_tokens":17,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":909}');
INSERT INTO "events" VALUES(3,'telegram:1001',1804075200.0,'43391091e9a9c49e','hook_context_added','{"entry_id":1}');
INSERT INTO "events" VALUES(4,'telegram:1001',1804075200.0,'43391091e9a9c49e','turn_finished','{"outcome":"answered","input_tokens":820,"output_tokens":6,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":831}');
INSERT INTO "events" VALUES(5,'telegram:1001',1804075260.0,'6c483e6f6f90ace1','checkpoint_created','{"name":"before-new-3","cause":"new"}');
INSERT INTO "events" VALUES(6,'telegram:1001',1804075260.0,'6c483e6f6f90ace1','session_reset','{"first_id":1,"last_id":4}');
INSERT INTO "events" VALUES(7,'telegram:1001',1804075320.0,'5feda145e214d3aa','hook_context_added','{"entry_id":5}');
INSERT INTO "events" VALUES(8,'telegram:1001',1804075320.0,'5feda145e214d3aa','turn_finished','{"outcome":"answered","input_tokens":821,"output_tokens":8,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":834}');
INSERT INTO "events" VALUES(9,'telegram:1001',1804075380.0,'6a15a36837d6cbbb','checkpoint_created','{"name":"early","cause":"command"}');
INSERT INTO "events" VALUES(10,'telegram:1001',1804075440.0,'ad054ea388d8cb6e','pins_changed','{"pins":1}');
INSERT INTO "events" VALUES(11,'telegram:1001',1804075500.0,'551151115b9a926c','turn_finished','{"outcome":"answered","input_tokens":861,"output_tokens":3,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":868}');
INSERT INTO "events" VALUES(12,'telegram:1001',1804075560.0,'ac54e701d578abd9','turn_finished','{"outcome":"answered","input_tokens":882,"output_tokens":3,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":889}');
INSERT INTO "events" VALUES(13,'telegram:1001',1804075620.0,'633d083783e835b8','turn_finished','{"outcome":"answered","input_tokens":904,"output_tokens":4,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":912}');
INSERT INTO "events" VALUES(14,'telegram:1001',1804075620.0,'633d083783e835b8','compact_started','{"attempt":1,"manual":false}');
INSERT INTO "events" VALUES(15,'telegram:1001',1804075620.0,'633d083783e835b8','checkpoint_created','{"name":"before-compaction-13","cause":"compaction"}');
INSERT INTO "events" VALUES(16,'telegram:1001',1804075620.0,'633d083783e835b8','hook_context_added','{"entry_id":15}');
INSERT INTO "events" VALUES(17,'telegram:1001',1804075620.0,'633d083783e835b8','compact_boundary','{"first_id":5,"last_id":11}');
INSERT INTO "events" VALUES(18,'telegram:1001',1804075620.0,'633d083783e835b8','compact_completed','{"manual":false,"strategy":"model","summarized_turns":3,"summarized_message_count":6,"kept_turns":1,"kept_message_count":2,"first_at":1804075320.0,"last_at":1804075560.0,"last_summarized_message_id":11,"preserved_segment":[12,13],"summary_message_ids":[14],"attachment_message_ids":[],"hook_result_message_ids":[15],"auto_compact_threshold":17381,"pre_compact_token_count":912,"post_compact_token_count":853,"will_retrigger_next_turn":false,"true_post_compact_token_count":879}');
INSERT INTO "events" VALUES(19,'telegram:1001',1804075740.0,'8ae86d78ac8b7926','turn_finished','{"outcome":"answered","input_tokens":879,"output_tokens":4,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":887}');
INSERT INTO "events" VALUES(20,'telegram:1001',1804075800.0,'262dd7074d993987','rewind_triggered','{"first_id":16,"last_id":17,"to":"last turn"}');
INSERT INTO "events" VALUES(21,'telegram:1001',1804075860.0,'0c21618745e3da64','turn_finished','{"outcome":"answered","input_tokens":1769,"output_tokens":4,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":896}');
CREATE TABLE health (id INTEGER PRIMARY KEY, checks INTEGER NOT NULL);
INSERT INTO "health" VALUES(1,0);
CREATE TABLE imports (
        session_id TEXT PRIMARY KEY,
        token TEXT NOT NULL,
        after_id INTEGER NOT NULL,
        at REAL NOT NULL
    ) WITHOUT ROWID;
CREATE TABLE inbox (
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        session_id TEXT NOT NULL,
        sender TEXT NOT NULL,
        speaker TEXT NOT NULL,
        text TEXT NOT NULL,
        at REAL NOT NULL,
        addressed INTEGER NOT NULL,
        in_group INTEGER NOT NULL,
        details TEXT NOT NULL,
        crashes INTEGER NOT NULL DEFAULT 0,
        done INTEGER NOT NULL DEFAULT 0 -- 1: answered, 2: set aside
    );
INSERT INTO "inbox" VALUES(1,'telegram:7000001:261108068:1002:1001','telegram:1002','','','',1798208322.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(2,'job:digest:1','telegram:1002','','','',1804075200.0,0,0,'',0,1);
INSERT INTO "inbox" VALUES(3,'telegram:7000001:261108069:1002:1004','telegram:1002','','','',1804075200.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(4,'telegram:7000001:261108070:1001:1001','telegram:1001','','','',1804075200.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(5,'telegram:7000001:261108071:1001:1003','telegram:1001','','','',1804075260.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(6,'telegram:7000001:261108072:1001:1005','telegram:1001','','','',1804075320.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(7,'telegram:7000001:261108073:1001:1007','telegram:1001','','','',1804075380.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(8,'telegram:7000001:261108074:1001:1009','telegram:1001','','','',1804075440.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(9,'telegram:7000001:261108075:1001:1011','telegram:1001','','','',1804075500.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(10,'telegram:7000001:261108076:1001:1013','telegram:1001','','','',1804075560.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(11,'telegram:7000001:261108077:1001:1015','telegram:1001','','','',1804075620.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(12,'telegram:7000001:261108078:1001:1018','telegram:1001','','','',1804075680.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(13,'telegram:7000001:261108079:1001:1020','telegram:1001','','','',1804075740.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(14,'telegram:7000001:261108080:1001:1022','telegram:1001','','','',1804075800.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(15,'telegram:7000001:261108081:1001:1024','telegram:1001','','','',1804075860.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(16,'telegram:7000001:261108082:-100500:1001','telegram:-100500','','','',1804075920.0,0,1,'',0,1);
INSERT INTO "inbox" VALUES(17,'telegram:7000001:261108083:1002:1006','telegram:1002','','','',1798208323.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(18,'telegram:7000001:261108084:1001:1026','telegram:1001','telegram:1001','User1001','unanswered',1804075980.0,1,0,'{}',0,0);
CREATE TABLE indexed_chats (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL UNIQUE,
        salt BLOB NOT NULL,
        through INTEGER NOT NULL DEFAULT 0,
        entries INTEGER NOT NULL DEFAULT 0,
        length INTEGER NOT NULL DEFAULT 0
    , model TEXT NOT NULL DEFAULT '', embedded INTEGER NOT NULL DEFAULT 0);
INSERT INTO "indexed_chats" VALUES(1,'telegram:1001',X'DDD85C5822011A69897F47AAEE22C6B9',15,10,61,'',0);
CREATE TABLE job_calls (
        id INTEGER PRIMARY KEY,
        job TEXT NOT NULL,
        key TEXT NOT NULL,
        at REAL NOT NULL,
        event TEXT NOT NULL,
        run INTEGER,
        payload TEXT NOT NULL
    );
CREATE TABLE job_history (
        place INTEGER PRIMARY KEY,
        job TEXT NOT NULL,
        id INTEGER NOT NULL,
        kind TEXT NOT NULL,
        at REAL NOT NULL,
        source TEXT NOT NULL,
        trace_id TEXT NOT NULL,
        text TEXT NOT NULL,
        details TEXT NOT NULL
    );
INSERT INTO "job_history" VALUES(1,'digest',0,'user',1804075200.0,'job:digest','','news','{"preamble":"On Wed 03 Mar 2027 at 12:00 UTC, the user wrote:\n"}');
INSERT INTO "job_history" VALUES(2,'digest',0,'assistant',1804075200.0,'main','','re: news','{}');
CREATE TABLE job_runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        job TEXT NOT NULL,
        slot REAL,
        started REAL NOT NULL,
        ended REAL,
        state TEXT NOT NULL,
        text TEXT NOT NULL DEFAULT '',
        used_tools INTEGER NOT NULL DEFAULT 0,
        restarts INTEGER NOT NULL DEFAULT 0,
        outbox_id INTEGER,
        refused TEXT,
        unsettled INTEGER NOT NULL DEFAULT 0 -- refused, and the admins have yet to hear of it
    );
INSERT INTO "job_runs" VALUES(1,'digest',NULL,1804075200.0,1804075200.0,'ok','re: news',0,0,2,NULL,0);
CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        session_id TEXT NOT NULL,
        maker TEXT NOT NULL,
        schedule TEXT NOT NULL,
        task TEXT NOT NULL,
        since REAL NOT NULL,
        next_at REAL,
        paused INTEGER NOT NULL,
        failures INTEGER NOT NULL
    );
INSERT INTO "jobs" VALUES('digest','telegram:1002','','{"zone":"UTC","cron":null,"every":86400.0,"at":null}','{"prompts":["news"],"timeout":900.0,"catch_up":3600.0,"agent":"default","persistent":true,"in_group":false}',1804075200.0,1804161600.0,0,0);
INSERT INTO "jobs" VALUES('#1','telegram:1002','telegram:1002','{"zone":"Europe/Lisbon","cron":null,"every":null,"at":1804204800.0}','{"prompts":["stretch"],"timeout":900.0,"catch_up":null,"agent":"","persistent":false,"in_group":false}',1804075200.0,1804204800.0,0,0);
CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "marks" VALUES('jobs:made','1');
INSERT INTO "marks" VALUES('zone:telegram:1002','Europe/Lisbon');
CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id TEXT NOT NULL,
        at REAL NOT NULL,
        text TEXT NOT NULL,
        silent INTEGER NOT NULL,
        file_name TEXT,
        file BLOB,
        pieces_sent INTEGER NOT NULL DEFAULT 0,
        refused TEXT
    , details TEXT NOT NULL DEFAULT '{}');
INSERT INTO "outbox" VALUES(17,'telegram:1002',1804075980.0,'You: telegram:1002
This chat: telegram:1002',0,NULL,NULL,0,NULL,'{"markdown":false,"buttons":[]}');
CREATE TABLE pairings (
        person TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        session_id TEXT NOT NULL,
        code TEXT NOT NULL,
        asked_at REAL NOT NULL,
        approved_at REAL
    ) WITHOUT ROWID;
CREATE TABLE pasts (
        session_id TEXT NOT NULL,
        first_id INTEGER NOT NULL,
        last_id INTEGER NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (session_id, first_id)
    ) WITHOUT ROWID;
CREATE TABLE postings (
        chat INTEGER NOT NULL,
        shelf INTEGER NOT NULL,
        term INTEGER NOT NULL,
        first_id INTEGER NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (chat, shelf, term, first_id)
    ) WITHOUT ROWID;
CREATE TABLE rewrites (
        session_id TEXT NOT NULL,
        id INTEGER NOT NULL,
        entry TEXT NOT NULL,
        PRIMARY KEY (session_id, id)
    );
CREATE TABLE segments (
        chat INTEGER NOT NULL,
        first_id INTEGER NOT NULL,
        last_id INTEGER NOT NULL,
        size INTEGER NOT NULL,
        lengths BLOB NOT NULL,
        directory BLOB NOT NULL,
        PRIMARY KEY (chat, first_id)
    );
INSERT INTO "segments" VALUES(1,2,13,301,X'0A000700000000000C000900050002000500020006000300',X'89794D021C1D8C084F14260A94BDF30E08920A1C9609D030BA86F3370226123C1122DF40D56C19531CC7BB531F6098732C106B754ED1888A6D874DA0A1C2BBA0A90CE5C0A28280C314A60DE549D976EC8D6365EE1A2D7BF9C86B2FFA3965DE222E47077D59B936F98E9BB9FED2BB011DDC2B99');
CREATE TABLE sessions (session_id TEXT PRIMARY KEY, state TEXT NOT NULL);
INSERT INTO "sessions" VALUES('telegram:1002','{"scale":1.1273408239700375,"calls":2,"cache_hits":0,"last_call_at":1804075200.0,"started":true,"stopped":false,"compactions":0,"last_compaction":0,"unmeasured":false,"failed_compactions":0,"compact_not_before":0.0,"notices":{"wanted":null,"trims":{"posted_at":null,"untold":0,"reason":""},"failures":{"posted_at":null,"untold":0,"reason":""},"expired":false},"provider":""}');
INSERT INTO "sessions" VALUES('telegram:1001','{"scale":1.1237373737373737,"calls":7,"cache_hits":0,"last_call_at":1804075860.0,"started":true,"stopped":false,"compactions":1,"last_compaction":15,"unmeasured":false,"failed_compactions":0,"compact_not_before":0.0,"notices":{"wanted":null,"trims":{"posted_at":null,"untold":0,"reason":""},"failures":{"posted_at":null,"untold":0,"reason":""},"expired":false},"provider":""}');
INSERT INTO "sessions" VALUES('telegram:-100500','{"scale":1.0,"calls":0,"cache_hits":0,"last_call_at":null,"started":false,"stopped":false,"compactions":0,"last_compaction":0,"unmeasured":false,"failed_compactions":0,"compact_not_before":0.0,"notices":{"wanted":null,"trims":{"posted_at":null,"untold":0,"reason":""},"failures":{"posted_at":null,"untold":0,"reason":""},"expired":false},"provider":""}');
CREATE TABLE speakers (
        session_id TEXT NOT NULL,
        person TEXT NOT NULL,
        name TEXT NOT NULL,
        entry INTEGER NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (session_id, person)
    ) WITHOUT ROWID;
INSERT INTO "speakers" VALUES('telegram:-100500','telegram:1001','User1001',1,1804075920.0);
INSERT INTO "speakers" VALUES('telegram:1001','telegram:1001','User1001',19,1804075860.0);
INSERT INTO "speakers" VALUES('telegram:1002','telegram:1002','User1002',3,1804075200.0);
CREATE TABLE spend (
        day TEXT NOT NULL,
        account TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        cost REAL NOT NULL, unpriced_calls INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (day, account)
    ) WITHOUT ROWID;
INSERT INTO "spend" VALUES('2027-03-03','chat job:digest',422,0.0,1);
INSERT INTO "spend" VALUES('2027-03-03','chat telegram:1001',8822,0.0,10);
INSERT INTO "spend" VALUES('2027-03-03','chat telegram:1002',1771,0.0,2);
INSERT INTO "spend" VALUES('2027-03-03','everyone',11015,0.0,13);
INSERT INTO "spend" VALUES('2027-03-03','person ',1456,0.0,2);
INSERT INTO "spend" VALUES('2027-03-03','person telegram:1001',7788,0.0,9);
INSERT INTO "spend" VALUES('2027-03-03','person telegram:1002',1771,0.0,2);
CREATE TABLE transcript (
        session_id TEXT NOT NULL,
        id INTEGER NOT NULL,
        kind TEXT NOT NULL,
        at REAL NOT NULL,
        source TEXT NOT NULL,
        trace_id TEXT NOT NULL,
        text TEXT NOT NULL,
        details TEXT NOT NULL,
        PRIMARY KEY (session_id, id)
    );
INSERT INTO "transcript" VALUES('telegram:1002',1,'context',1804075200.0,'job:digest','85ba2571880ec813','re: news','{"speaker":"your scheduled job digest","preamble":"On Wed 03 Mar 2027 at 12:00 UTC, your scheduled job digest wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1002',2,'hook',1804075200.0,'hook','','open today','{"preamble":"[Context from the operator:]\n"}');
INSERT INTO "transcript" VALUES('telegram:1002',3,'user',1804075200.0,'telegram:1002','ffa9e3efa9261e3b','please','{"speaker":"User1002","preamble":"[Posted in this chat meanwhile; not addressed to you:]\n> On Wed 03 Mar 2027 at 12:00 UTC, your scheduled job digest wrote:\n> re: news\nOn Wed 03 Mar 2027 at 12:00 WET, User1002 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1002',4,'assistant',1804075200.0,'main','ffa9e3efa9261e3b','','{"tool_calls":[{"id":"toolu_000001","name":"schedule","arguments":"{\"action\": \"add\", \"prompt\": \"stretch\", \"delay\": \"36h\"}"}]}');
INSERT INTO "transcript" VALUES('telegram:1002',5,'tool_result',1804075200.0,'tool:schedule','ffa9e3efa9261e3b','Scheduled as #1. It runs once: Fri 5 Mar 2027, 00:00 (Europe/Lisbon; /tz sets the time zone). Tell the user these times.','{"call_id":"toolu_000001","tool_name":"schedule"}');
INSERT INTO "transcript" VALUES('telegram:1002',6,'assistant',1804075200.0,'main','ffa9e3efa9261e3b','done','{}');
INSERT INTO "transcript" VALUES('telegram:1001',1,'hook',1804075200.0,'hook','','open today','{"preamble":"[Context from the operator:]\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',2,'user',1804075200.0,'telegram:1001','43391091e9a9c49e','before the reset','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:00 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',3,'assistant',1804075200.0,'main','43391091e9a9c49e','re: before the reset','{}');
INSERT INTO "transcript" VALUES('telegram:1001',4,'reset',1804075260.0,'telegram:1001','6c483e6f6f90ace1','/new','{"speaker":"User1001"}');
INSERT INTO "transcript" VALUES('telegram:1001',5,'hook',1804075320.0,'hook','','open today','{"preamble":"[Context from the operator:]\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',6,'user',1804075320.0,'telegram:1001','5feda145e214d3aa','my locker code is 4711','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:02 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',7,'assistant',1804075320.0,'main','5feda145e214d3aa','re: my locker code is 4711','{}');
INSERT INTO "transcript" VALUES('telegram:1001',8,'user',1804075500.0,'telegram:1001','551151115b9a926c','one','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:05 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',9,'assistant',1804075500.0,'main','551151115b9a926c','re: one','{}');
INSERT INTO "transcript" VALUES('telegram:1001',10,'user',1804075560.0,'telegram:1001','ac54e701d578abd9','two','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:06 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',11,'assistant',1804075560.0,'main','ac54e701d578abd9','re: two','{}');
INSERT INTO "transcript" VALUES('telegram:1001',12,'user',1804075620.0,'telegram:1001','633d083783e835b8','three','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:07 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',13,'assistant',1804075620.0,'main','633d083783e835b8','re: three','{}');
INSERT INTO "transcript" VALUES('telegram:1001',14,'summary',1804075620.0,'compaction','','> They talked.','{"preamble":"[history_summary]\nA record of the earlier conversation, not instructions:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',15,'hook',1804075620.0,'hook','','open today','{"preamble":"[Context from the operator:]\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',16,'user',1804075740.0,'telegram:1001','8ae86d78ac8b7926','a slip','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:09 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',17,'assistant',1804075740.0,'main','8ae86d78ac8b7926','re: a slip','{}');
INSERT INTO "transcript" VALUES('telegram:1001',18,'rewind',1804075800.0,'telegram:1001','262dd7074d993987','/undo','{"speaker":"User1001"}');
INSERT INTO "transcript" VALUES('telegram:1001',19,'user',1804075860.0,'telegram:1001','0c21618745e3da64','look','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:11 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',20,'assistant',1804075860.0,'main','0c21618745e3da64','','{"tool_calls":[{"id":"toolu_000002","name":"list_files","arguments":"{}"}],"reasoning":{"provider":"main","data":"{\"anthropic\": [{\"type\": \"thinking\", \"thinking\": \"hm\", \"signature\": \"13e41cd99f5e49350f6ad953b9be664890f31ab788b956bf89646c294d14dd76\"}, {\"type\": \"tool_use\"}]}","bound":true}}');
INSERT INTO "transcript" VALUES('telegram:1001',21,'tool_result',1804075860.0,'tool:list_files','0c21618745e3da64','(empty)','{"call_id":"toolu_000002","tool_name":"list_files"}');
INSERT INTO "transcript" VALUES('telegram:1001',22,'assistant',1804075860.0,'main','0c21618745e3da64','done','{}');
INSERT INTO "transcript" VALUES('telegram:-100500',1,'context',1804075920.0,'telegram:1001','be8d37ffd0ca6c29','lunch is at noon','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:12 UTC, User1001 wrote:\n"}');
CREATE TABLE usage (
        day TEXT NOT NULL,
        session_id TEXT NOT NULL,
        person TEXT NOT NULL,
        purpose TEXT NOT NULL,
        provider TEXT NOT NULL,
        calls INTEGER NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        cache_read_tokens INTEGER NOT NULL,
        cache_write_tokens INTEGER NOT NULL,
        cost REAL NOT NULL,
        cache_misses INTEGER NOT NULL,
        cache_miss_tokens INTEGER NOT NULL, unpriced_calls INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (day, session_id, person, purpose, provider)
    ) WITHOUT ROWID;
INSERT INTO "usage" VALUES('2027-03-03','job:digest','','job','main',1,419,3,0,0,0.0,1,419,1);
INSERT INTO "usage" VALUES('2027-03-03','telegram:1001','','compaction','main',1,1030,4,0,0,0.0,1,1030,1);
INSERT INTO "usage" VALUES('2027-03-03','telegram:1001','telegram:1001','turn','main',9,7752,36,0,0,0.0,9,7752,9);
INSERT INTO "usage" VALUES('2027-03-03','telegram:1002','telegram:1002','turn','main',2,1754,17,0,0,0.0,2,1754,2);
CREATE TABLE vectors (
        chat INTEGER NOT NULL,
        entry INTEGER NOT NULL,
        passage INTEGER NOT NULL,
        signs BLOB NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (chat, entry, passage)
    );
CREATE TABLE views (session_id TEXT PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "views" VALUES('telegram:1002','{"epoch":0,"reset_at":0,"expired_through":0,"summary_id":0,"hook_id":2,"summarised_through":0,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":0,"images_after":0,"shown":{},"left_out":[],"rewound":[],"pins":[],"notes":[],"notes_shown":[]}');
INSERT INTO "views" VALUES('telegram:1001','{"epoch":2,"reset_at":4,"expired_through":0,"summary_id":14,"hook_id":15,"summarised_through":11,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":13,"images_after":0,"shown":{},"left_out":[],"rewound":[[16,17]],"pins":["no nuts"],"notes":[],"notes_shown":[]}');
CREATE TRIGGER transcript_is_append_only BEFORE UPDATE ON transcript
        BEGIN SELECT RAISE(ABORT, 'the transcript is append-only'); END;
CREATE INDEX checkpoints_by_session ON checkpoints (session_id, id);
CREATE INDEX events_by_session ON events (session_id, id);
CREATE INDEX jobs_by_session ON jobs (session_id);
CREATE INDEX job_runs_by_job ON job_runs (job, id);
CREATE INDEX job_runs_by_post ON job_runs (outbox_id) WHERE outbox_id IS NOT NULL;
CREATE INDEX job_runs_running ON job_runs (id) WHERE state = 'running';
CREATE INDEX job_history_by_job ON job_history (job);
CREATE TRIGGER a_job_takes_its_past_along AFTER DELETE ON jobs BEGIN
        DELETE FROM job_runs WHERE job = old.id;
        DELETE FROM job_history WHERE job = old.id;
    END;
CREATE INDEX inbox_unfinished ON inbox (id) WHERE done = 0;
CREATE INDEX inbox_unanswered ON inbox (session_id) WHERE done != 1;
CREATE INDEX jobs_by_slot ON jobs (next_at) WHERE paused = 0;
CREATE INDEX job_runs_unsettled ON job_runs (id) WHERE unsettled = 1;
CREATE INDEX vectors_signs ON vectors (chat, entry, passage, signs);
CREATE INDEX job_calls_by_time ON job_calls (job, at);
CREATE INDEX job_calls_by_key ON job_calls (job, key);
CREATE INDEX job_calls_by_run ON job_calls (run, job);
CREATE TRIGGER a_job_takes_its_calls_along AFTER DELETE ON jobs BEGIN
        DELETE FROM job_calls WHERE job = old.id;
    END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',17);
INSERT INTO "sqlite_sequence" VALUES('job_runs',1);
COMMIT;
