"""The rules that give a spin fit its verdict."""
