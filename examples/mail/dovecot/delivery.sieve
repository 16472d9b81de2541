require ["vnd.dovecot.filter", "fileinto", "mailbox"];

filter "check";

if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
