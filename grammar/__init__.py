"""The Lark grammar of `.rules` files."""
