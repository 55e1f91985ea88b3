"""Reads a seed file into named, typed columns, by the same rules for every warehouse."""

from sqlmagic_models.data.seeds.seed_reader import Seed, read_seed

__all__ = ["Seed", "read_seed"]
