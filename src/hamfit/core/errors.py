"""The one error that users see."""


class HamfitError(ValueError):
    """Nothing could be computed. The message names the cause and the remedy."""
