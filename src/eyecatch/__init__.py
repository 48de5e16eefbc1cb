"""Eyecatch: a workbench for click models that see what shoppers see."""
