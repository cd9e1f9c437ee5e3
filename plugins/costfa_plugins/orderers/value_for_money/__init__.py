"""The orderer ``value-for-money``."""

from costfa_plugins.orderers.value_for_money.orderer import ValueForMoney

__all__ = ["ValueForMoney"]
