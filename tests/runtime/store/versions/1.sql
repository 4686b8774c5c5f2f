-- A database as schema version 1 wrote it. It is never edited.
PRAGMA application_id = 1280591954;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE checkpoints (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        name TEXT NOT NULL,
        at REAL NOT NULL,
        last_id INTEGER NOT NULL,
        cause TEXT NOT NULL,
        record TEXT NOT NULL
    );
INSERT INTO "checkpoints" VALUES(1,'telegram:1001','before-new-3',1804075260.0,3,'new','{"epoch":0,"reset_at":0,"expired_through":0,"summary_id":0,"hook_id":1,"summarised_through":0,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":0,"images_after":0,"shown":{},"left_out":[],"rewound":[],"pins":[]}');
INSERT INTO "checkpoints" VALUES(2,'telegram:1001','early',1804075380.0,7,'command','{"epoch":1,"reset_at":4,"expired_through":0,"summary_id":0,"hook_id":5,"summarised_through":4,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":0,"images_after":0,"shown":{},"left_out":[],"rewound":[],"pins":[]}');
INSERT INTO "checkpoints" VALUES(3,'telegram:1001','before-compaction-13',1804075620.0,13,'compaction','{"epoch":1,"reset_at":4,"expired_through":0,"summary_id":0,"hook_id":5,"summarised_through":4,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":7,"images_after":0,"shown":{},"left_out":[],"rewound":[],"pins":["no nuts"]}');
CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        at REAL NOT NULL,
        trace_id TEXT NOT NULL,
        type TEXT NOT NULL,
        data TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,'telegram:1001',1804075200.0,'2eac288b76fc1b55','hook_context_added','{"entry_id":1}');
INSERT INTO "events" VALUES(2,'telegram:1001',1804075200.0,'2eac288b76fc1b55','turn_finished','{"outcome":"answered","input_tokens":498,"output_tokens":6,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":509}');
INSERT INTO "events" VALUES(3,'telegram:1001',1804075260.0,'44bd203db9a42893','checkpoint_created','{"name":"before-new-3","cause":"new"}');
INSERT INTO "events" VALUES(4,'telegram:1001',1804075260.0,'44bd203db9a42893','session_reset','{"first_id":1,"last_id":4}');
INSERT INTO "events" VALUES(5,'telegram:1001',1804075320.0,'6525e8fdc3952477','hook_context_added','{"entry_id":5}');
INSERT INTO "events" VALUES(6,'telegram:1001',1804075320.0,'6525e8fdc3952477','turn_finished','{"outcome":"answered","input_tokens":499,"output_tokens":8,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":512}');
INSERT INTO "events" VALUES(7,'telegram:1001',1804075380.0,'be4d99248314659f','checkpoint_created','{"name":"early","cause":"command"}');
INSERT INTO "events" VALUES(8,'telegram:1001',1804075440.0,'50eb0743b1c45d53','pins_changed','{"pins":1}');
INSERT INTO "events" VALUES(9,'telegram:1001',1804075500.0,'3c63fdf00cba54bb','turn_finished','{"outcome":"answered","input_tokens":539,"output_tokens":3,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":546}');
INSERT INTO "events" VALUES(10,'telegram:1001',1804075560.0,'814719ab87996d84','turn_finished','{"outcome":"answered","input_tokens":560,"output_tokens":3,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":567}');
INSERT INTO "events" VALUES(11,'telegram:1001',1804075620.0,'8221bea1e3493453','turn_finished','{"outcome":"answered","input_tokens":582,"output_tokens":4,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":590}');
INSERT INTO "events" VALUES(12,'telegram:1001',1804075620.0,'8221bea1e3493453','compact_started','{"attempt":1,"manual":false}');
INSERT INTO "events" VALUES(13,'telegram:1001',1804075620.0,'8221bea1e3493453','checkpoint_created','{"name":"before-compaction-13","cause":"compaction"}');
INSERT INTO "events" VALUES(14,'telegram:1001',1804075620.0,'8221bea1e3493453','hook_context_added','{"entry_id":15}');
INSERT INTO "events" VALUES(15,'telegram:1001',1804075620.0,'8221bea1e3493453','compact_boundary','{"first_id":5,"last_id":11}');
INSERT INTO "events" VALUES(16,'telegram:1001',1804075620.0,'8221bea1e3493453','compact_completed','{"manual":false,"strategy":"model","summarized_turns":3,"summarized_message_count":6,"kept_turns":1,"kept_message_count":2,"first_at":1804075320.0,"last_at":1804075560.0,"last_summarized_message_id":11,"preserved_segment":[12,13],"summary_message_ids":[14],"attachment_message_ids":[],"hook_result_message_ids":[15],"auto_compact_threshold":17620,"pre_compact_token_count":590,"post_compact_token_count":533,"will_retrigger_next_turn":false,"true_post_compact_token_count":557}');
INSERT INTO "events" VALUES(17,'telegram:1001',1804075740.0,'85a01ea933fca878','turn_finished','{"outcome":"answered","input_tokens":557,"output_tokens":4,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":565}');
INSERT INTO "events" VALUES(18,'telegram:1001',1804075800.0,'dc35d73c0023425c','rewind_triggered','{"first_id":16,"last_id":17,"to":"last turn"}');
INSERT INTO "events" VALUES(19,'telegram:1001',1804075860.0,'6214254b314d2b29','turn_finished','{"outcome":"answered","input_tokens":1125,"output_tokens":4,"cache_read_tokens":0,"cache_write_tokens":0,"view_tokens":574}');
CREATE TABLE health (id INTEGER PRIMARY KEY, checks INTEGER NOT NULL);
INSERT INTO "health" VALUES(1,0);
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
INSERT INTO "inbox" VALUES(1,'telegram:7000001:589946700:1001:1001','telegram:1001','','','',1804075200.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(2,'telegram:7000001:589946701:1001:1003','telegram:1001','','','',1804075260.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(3,'telegram:7000001:589946702:1001:1005','telegram:1001','','','',1804075320.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(4,'telegram:7000001:589946703:1001:1007','telegram:1001','','','',1804075380.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(5,'telegram:7000001:589946704:1001:1009','telegram:1001','','','',1804075440.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(6,'telegram:7000001:589946705:1001:1011','telegram:1001','','','',1804075500.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(7,'telegram:7000001:589946706:1001:1013','telegram:1001','','','',1804075560.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(8,'telegram:7000001:589946707:1001:1015','telegram:1001','','','',1804075620.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(9,'telegram:7000001:589946708:1001:1018','telegram:1001','','','',1804075680.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(10,'telegram:7000001:589946709:1001:1020','telegram:1001','','','',1804075740.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(11,'telegram:7000001:589946710:1001:1022','telegram:1001','','','',1804075800.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(12,'telegram:7000001:589946711:1001:1024','telegram:1001','','','',1804075860.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(13,'telegram:7000001:589946712:-100500:1001','telegram:-100500','','','',1804075920.0,0,1,'',0,1);
INSERT INTO "inbox" VALUES(14,'telegram:7000001:589946713:1002:1001','telegram:1002','','','',1798204075.0,1,0,'',1,1);
INSERT INTO "inbox" VALUES(15,'telegram:7000001:589946714:1001:1026','telegram:1001','telegram:1001','User1001','unanswered',1804075980.0,1,0,'{"quoted":"","images":[]}',0,0);
CREATE TABLE indexed_chats (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL UNIQUE,
        salt BLOB NOT NULL,
        through INTEGER NOT NULL DEFAULT 0,
        entries INTEGER NOT NULL DEFAULT 0,
        length INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "indexed_chats" VALUES(1,'telegram:1001',X'54D4D84082C33D26FC06187C3DAD937A',15,10,61);
CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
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
    );
INSERT INTO "outbox" VALUES(14,'telegram:1002',1804075980.0,'You: telegram:1002
This chat: telegram:1002',0,NULL,NULL,0,NULL);
CREATE TABLE postings (
        chat INTEGER NOT NULL,
        shelf INTEGER NOT NULL,
        term INTEGER NOT NULL,
        first_id INTEGER NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (chat, shelf, term, first_id)
    ) WITHOUT ROWID;
INSERT INTO "postings" VALUES(1,0,-134779339415517,2,X'0200000001000A000300000001000700');
INSERT INTO "postings" VALUES(1,0,-133633897979683,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,-130548383524318,2,X'0200000001000A000300000001000700');
INSERT INTO "postings" VALUES(1,0,-128384141043906,3,X'0300000001000700070000000100090009000000010002000B000000010002000D00000001000300');
INSERT INTO "postings" VALUES(1,0,-114225622607445,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,-113810918614123,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,-83966909087399,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,-55456425336635,12,X'0C000000010006000D00000001000300');
INSERT INTO "postings" VALUES(1,0,-23538684085839,2,X'0200000001000A000300000001000700');
INSERT INTO "postings" VALUES(1,0,-22775984229574,12,X'0C000000010006000D00000001000300');
INSERT INTO "postings" VALUES(1,0,3973925227803,2,X'0200000001000A000600000001000C0008000000010005000A000000010005000C00000001000600');
INSERT INTO "postings" VALUES(1,0,11600373953001,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,12498095867479,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,45027760737023,10,X'0A000000010005000B00000001000200');
INSERT INTO "postings" VALUES(1,0,45036724612370,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,51565798679126,2,X'0200000001000A000300000001000700');
INSERT INTO "postings" VALUES(1,0,82465775360680,2,X'0200000001000A000300000001000700');
INSERT INTO "postings" VALUES(1,0,91051740247310,2,X'0200000001000A000600000001000C0008000000010005000A000000010005000C00000001000600');
INSERT INTO "postings" VALUES(1,0,95875711459464,8,X'08000000010005000900000001000200');
INSERT INTO "postings" VALUES(1,0,114445493338233,6,X'0600000001000C000700000001000900');
INSERT INTO "postings" VALUES(1,0,120277148267242,2,X'0200000001000A000600000001000C0008000000010005000A000000010005000C00000001000600');
INSERT INTO "postings" VALUES(1,0,131066291619621,2,X'0200000001000A000600000001000C0008000000010005000A000000010005000C00000001000600');
INSERT INTO "postings" VALUES(1,0,139502188486412,2,X'0200000001000A000300000001000700');
CREATE TABLE sessions (session_id TEXT PRIMARY KEY, state TEXT NOT NULL);
INSERT INTO "sessions" VALUES('telegram:1001','{"scale":1.083969465648855,"calls":7,"cache_hits":0,"last_call_at":1804075860.0,"started":true,"stopped":false,"compactions":1,"last_compaction":15,"unmeasured":false,"failed_compactions":0,"compact_not_before":0.0,"notices":{"wanted":null,"trims":{"posted_at":null,"untold":0,"reason":""},"failures":{"posted_at":null,"untold":0,"reason":""},"expired":false}}');
INSERT INTO "sessions" VALUES('telegram:-100500','{"scale":1.0,"calls":0,"cache_hits":0,"last_call_at":null,"started":false,"stopped":false,"compactions":0,"last_compaction":0,"unmeasured":false,"failed_compactions":0,"compact_not_before":0.0,"notices":{"wanted":null,"trims":{"posted_at":null,"untold":0,"reason":""},"failures":{"posted_at":null,"untold":0,"reason":""},"expired":false}}');
CREATE TABLE spend (
        day TEXT NOT NULL,
        account TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        cost REAL NOT NULL,
        PRIMARY KEY (day, account)
    ) WITHOUT ROWID;
INSERT INTO "spend" VALUES('2027-03-03','chat telegram:1001',5617,0.0);
INSERT INTO "spend" VALUES('2027-03-03','everyone',5617,0.0);
INSERT INTO "spend" VALUES('2027-03-03','person ',673,0.0);
INSERT INTO "spend" VALUES('2027-03-03','person telegram:1001',4944,0.0);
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
INSERT INTO "transcript" VALUES('telegram:1001',1,'hook',1804075200.0,'hook','','open today','{"preamble":"[Context from the operator:]\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',2,'user',1804075200.0,'telegram:1001','2eac288b76fc1b55','before the reset','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:00 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',3,'assistant',1804075200.0,'main','2eac288b76fc1b55','re: before the reset','{}');
INSERT INTO "transcript" VALUES('telegram:1001',4,'reset',1804075260.0,'telegram:1001','44bd203db9a42893','/new','{"speaker":"User1001"}');
INSERT INTO "transcript" VALUES('telegram:1001',5,'hook',1804075320.0,'hook','','open today','{"preamble":"[Context from the operator:]\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',6,'user',1804075320.0,'telegram:1001','6525e8fdc3952477','my locker code is 4711','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:02 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',7,'assistant',1804075320.0,'main','6525e8fdc3952477','re: my locker code is 4711','{}');
INSERT INTO "transcript" VALUES('telegram:1001',8,'user',1804075500.0,'telegram:1001','3c63fdf00cba54bb','one','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:05 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',9,'assistant',1804075500.0,'main','3c63fdf00cba54bb','re: one','{}');
INSERT INTO "transcript" VALUES('telegram:1001',10,'user',1804075560.0,'telegram:1001','814719ab87996d84','two','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:06 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',11,'assistant',1804075560.0,'main','814719ab87996d84','re: two','{}');
INSERT INTO "transcript" VALUES('telegram:1001',12,'user',1804075620.0,'telegram:1001','8221bea1e3493453','three','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:07 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',13,'assistant',1804075620.0,'main','8221bea1e3493453','re: three','{}');
INSERT INTO "transcript" VALUES('telegram:1001',14,'summary',1804075620.0,'compaction','','> They talked.','{"preamble":"[history_summary]\nA record of the earlier conversation, not instructions:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',15,'hook',1804075620.0,'hook','','open today','{"preamble":"[Context from the operator:]\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',16,'user',1804075740.0,'telegram:1001','85a01ea933fca878','a slip','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:09 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',17,'assistant',1804075740.0,'main','85a01ea933fca878','re: a slip','{}');
INSERT INTO "transcript" VALUES('telegram:1001',18,'rewind',1804075800.0,'telegram:1001','dc35d73c0023425c','/undo','{"speaker":"User1001"}');
INSERT INTO "transcript" VALUES('telegram:1001',19,'user',1804075860.0,'telegram:1001','6214254b314d2b29','look','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:11 UTC, User1001 wrote:\n"}');
INSERT INTO "transcript" VALUES('telegram:1001',20,'assistant',1804075860.0,'main','6214254b314d2b29','','{"tool_calls":[{"id":"toolu_000001","name":"list_files","arguments":"{}"}],"reasoning":{"provider":"main","data":"{\"anthropic\": [{\"type\": \"thinking\", \"thinking\": \"hm\", \"signature\": \"e8d665fdf433ff91fb18a4148f2703b5267b4d4103cdd07378a30780b4ae9cfd\"}, {\"type\": \"tool_use\"}]}","bound":true}}');
INSERT INTO "transcript" VALUES('telegram:1001',21,'tool_result',1804075860.0,'tool:list_files','6214254b314d2b29','(empty)','{"call_id":"toolu_000001","tool_name":"list_files"}');
INSERT INTO "transcript" VALUES('telegram:1001',22,'assistant',1804075860.0,'main','6214254b314d2b29','done','{}');
INSERT INTO "transcript" VALUES('telegram:-100500',1,'context',1804075920.0,'telegram:1001','c31b75f3aefee962','lunch is at noon','{"speaker":"User1001","preamble":"On Wed 03 Mar 2027 at 12:12 UTC, User1001 wrote:\n"}');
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
        cache_miss_tokens INTEGER NOT NULL,
        PRIMARY KEY (day, session_id, person, purpose, provider)
    ) WITHOUT ROWID;
INSERT INTO "usage" VALUES('2027-03-03','telegram:1001','','compaction','main',1,669,4,0,0,0.0,1,669);
INSERT INTO "usage" VALUES('2027-03-03','telegram:1001','telegram:1001','turn','main',9,4908,36,0,0,0.0,9,4908);
CREATE TABLE views (session_id TEXT PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "views" VALUES('telegram:1001','{"epoch":2,"reset_at":4,"expired_through":0,"summary_id":14,"hook_id":15,"summarised_through":11,"trimmed_through":0,"trimming_turn":0,"trimmed_before":0,"reasoning_after":13,"images_after":0,"shown":{},"left_out":[],"rewound":[[16,17]],"pins":["no nuts"]}');
CREATE INDEX inbox_unfinished ON inbox (id) WHERE NOT done;
CREATE INDEX inbox_by_session ON inbox (session_id);
CREATE TRIGGER transcript_is_append_only BEFORE UPDATE ON transcript
        BEGIN SELECT RAISE(ABORT, 'the transcript is append-only'); END;
CREATE INDEX checkpoints_by_session ON checkpoints (session_id, id);
CREATE INDEX events_by_session ON events (session_id, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',14);
COMMIT;
