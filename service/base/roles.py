"""What a key can be allowed to do."""

from typing import Literal, get_args

Role = Literal["predict", "read", "train", "promote", "review", "erase", "admin"]


ROLES: tuple[Role, ...] = get_args(Role)
