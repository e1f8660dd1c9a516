"""Overrides that are valid, but unlikely to do what was meant."""

from collections.abc import Iterator

from slotcast.schemas.automation import Automation

_POSTED_AS_WRITTEN = ("hooks", "call_to_action", "first_comment")


def override_notes(automation: Automation) -> Iterator[str]:
    """An idle key is no error, since an account may leave a group and come back."""
    keys = automation.override_keys()
    applied = {key for account in automation.accounts for key in keys.get(account.lower(), ())}
    for key in automation.overrides:
        if key not in applied:
            yield f"{automation.id}: overrides.{key} changes nothing, since it names none of the automation's accounts."
    for variant in automation.variants():
        content, language = variant.content, variant.content.language
        if variant.translate or language.casefold() == automation.content.language.casefold():
            continue
        account = variant.accounts[0]
        fixed = (name for name in _POSTED_AS_WRITTEN if getattr(content, name))
        if inherited := [name for name in fixed if not automation.where_set(account, f"content.{name}")]:
            yield (
                f"{automation.id}: {account} posts in {language}, but gets the automation's own "
                f"{' and '.join(inherited)} untranslated. Add the {language} words to its override."
            )
