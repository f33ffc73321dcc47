"""An answer's JSON, cut down before it is parsed, for those that read many."""


def abridged(answer: bytes) -> bytes:
    """Without the path, the points and the changes, which are most of it.

    A quote within a text is escaped, and no value that a user names is a list, so these marks are our own.
    """
    if (path := answer.find(b',"path":[')) < 0:
        return answer
    if (reasons := answer.rfind(b',"reasons":[', path)) < 0:
        return answer[:path] + b"}}"
    if (changes := answer.find(b',"changes":[', reasons)) < 0:
        return answer[:path] + answer[reasons:]
    return b"%b%b}}" % (answer[:path], answer[reasons:changes])
