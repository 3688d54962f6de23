import os

# Without an address, values are kept in encrypted files under REINS_HOME.
VAULT_URL = os.environ.get("REINS_VAULT_URL", "")
VAULT_TOKEN = os.environ.get("REINS_VAULT_TOKEN", "")
VAULT_TOKEN_FILE = os.environ.get("REINS_VAULT_TOKEN_FILE", "")
VAULT_MOUNT = os.environ.get("REINS_VAULT_MOUNT") or "secret"
VAULT_PATH = os.environ.get("REINS_VAULT_PATH") or "reins"
