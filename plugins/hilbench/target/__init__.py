"""All contact with labgrid's drivers: power, login, U-Boot and reconnecting."""
