def characters(response: str) -> int:
    return len(response)
