"""Taking turns at choosing, so that two runs never choose the same thing."""

from hashlib import sha256

from sqlalchemy import BigInteger, Connection, cast, func, select


def take_turn(conn: Connection, *subject: str) -> None:
    """Hold the subject until the transaction ends. On SQLite, a transaction is the only writer already."""
    if conn.dialect.name == "postgresql":
        number = int.from_bytes(sha256(repr(subject).encode()).digest()[:8], signed=True)
        conn.execute(select(func.pg_advisory_xact_lock(cast(number, BigInteger))))
