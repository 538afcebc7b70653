"""The words by which a label is understood, and those that show a value to be a remark."""


def _collect(words: str) -> frozenset[str]:
    """Return the words of a text as a set."""
    return frozenset(words.split())


# A word that ends in one of these names a password, as `PGPASSWORD` does.
PASSWORD_ENDINGS = (
    *("password", "passwd", "passphrase", "passcode", "pswd", "pwd", "psk"),
    *("passwort", "kennwort", "wachtwoord", "contraseña", "senha", "пароль", "密码", "パスワード"),
)
# What comes before "pass" in one word that names a password, as in `requirepass`.
PASS_PREFIXES = _collect(
    "db ssh user admin root require store key smtp ftp mysql pg bind proxy sudo srcstore deststore"
)
# What comes before "pass" in the name of a ticket.
TICKET_KINDS = _collect("boarding parking bus rail train transit travel day season conference ski")
# What comes before "key" in the name of a secret key.
SECRET_KEY_KINDS = _collect(
    "api secret access private encryption signing master license licence auth client app application account shared "
    "subscription service admin session hmac aes recovery unseal storage webhook write wifi wpa preshared product"
)
# What comes before "key" or "token" in the name of something that is no secret.
OPEN_KINDS = _collect(
    "public pub publishable primary foreign partition sort row cache object idempotency routing kms gpg host site "
    "project issue dedup page next continuation sync delta cursor existing pull tls"
)
# What comes before "code" in the name of a secret number.
SECRET_CODE_KINDS = _collect("door alarm gate safe access recovery backup unlock pin pass")
# What may follow the telling word of a label without changing what it names, as in `SECRET_KEY_BASE`.
NEUTRAL_SUFFIXES = _collect(
    "base value string text plain prod production dev staging stage test live old new current admin root user db "
    "confirm confirmation b 64 1 2 3 data"
)
# What follows the telling word of a label that is about a secret, as in `password_file`.
DESCRIBING_SUFFIXES = _collect(
    "file path dir name names ref id ids arn url uri endpoint length len policy type field label prompt hint env var "
    "version expiry expires expiration ttl count limit header prefix suffix format method provider store manager "
    "reset required enabled at date time stdin command cmd fingerprint digest sha checksum algorithm"
)
# Words that say something about a password. A value that has one of them is taken for a remark.
ORDINARY_WORDS = _collect(
    "a about above after again all already also always an and another any anything are argument arguments as ask at "
    "auto automatic available bad be because been before below bitwarden blank bool boolean both broken but by bytes "
    "can case-sensitive change changed char check common complex configured contact created current custom default "
    "defined description different disabled do done down dynamic each easy elsewhere empty enabled encrypted enough "
    "enter env error everything expired expires fail failed failure false field fine flag flags float for forgot "
    "forgotten from function generated given gone good hard has hash hashed have here hidden how if important in "
    "incorrect inherited input insecure instead int integer invalid is it just keepass keychain known lastpass later "
    "leaked location locked login long lost managed mandatory manual masked may missing more must my name necessary "
    "need needed needs never new next nil no none not note notes nothing now null number object of off ok okay old on "
    "once one only option optional options or other our out own owner parameter pending plain plaintext please "
    "present private prompt prompted protected provided public random ready really removed required requires reset "
    "revoked right rotated rotation safe same secure see self sensitive sent set shared short should simple some "
    "something somewhere status still stored str string strong success supplied supported switch takes tbc tbd "
    "temporary text than that the their them then there these they this those to todo too true type unchanged "
    "undefined unique unknown unset until up updated use used useless user username valid value varchar varies vault "
    "very via visible void was weak what when where which who why will with without wrong yes you"
)
