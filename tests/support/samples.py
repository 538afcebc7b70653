"""Fictional values that screening must find. They are put together here, so that no scanner flags this repository."""

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

CARD = " ".join(["4111", "1111", "1111", "1111"])


def another_key():
    key, plain = rsa.generate_private_key(65537, 2048), serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain).decode()


PRIVATE_KEY = another_key()
