"""Orders that refuse an assignment which would mislead.

A guard in `Order` itself would add 1.5% to an MtEnv step. So an order is made plain, and takes one
of these classes when a program gets it.
"""

import sys
from typing import Any

from mtsim_marl.errors import InputError
from mtsim_marl.simulator.orders import Order


class _Term:
    """A field that the account holds. With no `__get__`, a read finds the order's own value."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, order: Order, value: Any) -> None:
        # The ledger writes to plain and guarded orders alike, so only the caller tells it apart.
        is_ledger = sys._getframe(1).f_globals.get("__package__") == __package__
        if not (is_ledger or order.closed or value == getattr(order, self._name)):
            raise InputError(
                f"Assigning an open order's {self._name} would change nothing in the account. "
                "Call create_order, modify_order, or close_order(order, volume) for a part. "
                "copy.copy(order) gives an order to edit."
            )
        vars(order)[self._name] = value


class _LaterTerm(_Term):
    """One that an order lacks until it is set."""

    def __get__(self, order: Any, owner: type | None = None) -> Any:
        default = getattr(Order, self._name)
        return default if order is None else vars(order).get(self._name, default)


class _Guarded(Order):
    def __init__(self, *fields: Any, **named: Any) -> None:
        """Only `dataclasses.replace` calls this, and its order is in no account."""
        object.__setattr__(self, "__class__", Order)
        Order.__init__(self, *fields, **named)

    def __copy__(self) -> Order:
        plain = object.__new__(Order)
        vars(plain).update(vars(self))
        return plain

    def __repr__(self) -> str:
        return repr(self.__copy__())


class HeldOrder(_Guarded):
    """Its terms are the account's until it closes. A program may add attributes of its own."""

    id: Any = _Term()
    type: Any = _Term()
    symbol: Any = _Term()
    volume: Any = _Term()
    fee: Any = _Term()
    entry_price: Any = _Term()
    margin: Any = _Term()
    closed: Any = _Term()
    levels: Any = _LaterTerm()
    swap: Any = _LaterTerm()
    closed_by: Any = _LaterTerm()


class SharedOrder(_Guarded):
    """An order that closed in a market. It never changes, so all copies of the account share it."""

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise InputError(
            f"All copies of the account share this closed order, so its {name} cannot be changed. "
            "copy.copy(order) gives an order to edit."
        )

    __delattr__ = __setattr__

    def __deepcopy__(self, memo: dict[int, Any]) -> "SharedOrder":
        return self


def guarded(order: Order, kind: type[Order] = HeldOrder) -> Order:
    """The same object. One of a program's own class is left as it is."""
    if type(order) is Order:
        order.__class__ = kind
    return order
