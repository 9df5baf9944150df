"""The yardstick of real simulators: five studies of our own, and public Monte Carlo tables.

A study is a module with ``INPUTS``, ``OUTPUTS`` and ``simulate``, which takes one run's inputs by
name and returns its outputs, with NaN where there is no result. It imports its simulator only then.
"""
