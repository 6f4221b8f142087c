"""The spin model that users describe, and its free parameters."""
