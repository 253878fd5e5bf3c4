"""The only way out of the sandbox's network: a proxy that allows only permitted hosts."""
