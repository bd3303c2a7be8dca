"""Which tests run on which boards, and which budget entries apply to them."""
