"""Which mendable causes have stopped a run, as a whole or for some of its accounts."""

from sqlalchemy import Connection

from slotcast.context import Context
from slotcast.publish import ledger
from slotcast.publish.ledger import Publication
from slotcast.runs import causes
from slotcast.runs.records import Run
from slotcast.store.states import PubStatus
from slotcast.support.reasons import Code, Reason


def for_account(reason: Reason, account: str) -> Reason:
    """Give the error the account's name as its target. Clients know only the id, which a reconnect can change."""
    return reason._replace(target=account.lower()) if reason.code == Code.ACCOUNT_DOWN else reason


def refused(conn: Connection, run: Run) -> list[tuple[Publication, Reason]]:
    """The publications that failed and are certainly not out."""
    pubs = ledger.publications_of(conn, run.id)
    return [(pub, for_account(pub.why, pub.account)) for pub in pubs if pub.refused and pub.why]


def reopen(conn: Connection, run: Run) -> None:
    """Let every post that a mendable cause stopped be tried again, since several may be mended at once."""
    for pub, why in refused(conn, run):
        if why.mendable:
            ledger.move(conn, run, pub, PubStatus.PENDING)


def report(conn: Connection, ctx: Context, run: Run, reason: Reason) -> bool:
    """Report what can be mended of a run's failure. False if some of it needs an alert of its own."""
    of_accounts = [why for _, why in refused(conn, run)]
    whole = [] if any((why.code, why.target) == (reason.code, reason.target) for why in of_accounts) else [reason]
    found = {(why.code, why.target or ""): why for why in [*of_accounts, *whole]}
    for (code, target), why in sorted(found.items()):
        if why.mendable:
            where = f" to {target}" if code == Code.ACCOUNT_DOWN else ""
            causes.report(conn, ctx, why, f"Cannot post{where}: {run.label}.", run)
    return all(why.mendable for why in found.values())
