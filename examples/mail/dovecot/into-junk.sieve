require ["vnd.dovecot.pipe", "copy", "imapsieve"];

pipe :copy "teach" ["spam"];
