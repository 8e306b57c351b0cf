"""Drivers written in code, which ask the model only for judgement. `routine.py` says how to declare one."""
