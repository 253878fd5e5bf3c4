"""Running other people's code, confined and never outliving its step."""
