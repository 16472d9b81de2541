require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment"];

# Deleting spam moves it to Trash, which does not make it good mail.
if not environment :is "imap.mailbox" ["Trash", "Deleted Items", "Deleted Messages", "Junk"] {
  pipe :copy "teach" ["ham"];
}
