-- KEYS     state, account, links, claims
go_on_when_full()
cancel_new_emails(KEYS[3])
return {}
