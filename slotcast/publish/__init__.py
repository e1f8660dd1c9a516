"""One publication per run and account: send, look up, withdraw, confirm.

At PostFast, `lookup` finds the post of a request that got no clear answer, and `outcomes` confirms the post that is
kept and deletes any other. `timing` says when to look, and `listings` lets one listing serve many runs.

A direct post is a list of parts, each with a row in `parts`, and `direct_post` has every move that it can make:

1. `direct` checks the parts against the account's own limits, and holds them with a job.
2. That job, `readying`, does all that is slow: the refresh, uploads and look-ups. It gives the next part a ticket.
3. Five seconds ahead, or up to 20 for a burst, the worker gathers the tickets of one second, and `direct_claims` reads
   and decrypts for all of them. Just before their time, one transaction marks them as leaving, which claims them.
4. `direct_sending` opens a connection for each and writes its request at its time, touching no database. It records
   the outcomes in batches. A next part that is prepared gets its ticket at once; anything else goes back to the job.
5. Minutes later, `recounts` reads the account for another install's copy.
"""
