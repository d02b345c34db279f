def constant(group: str, name: str) -> str:
    return f"{group}_{name}".upper()
