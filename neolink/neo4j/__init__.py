"""Neo4j as a store: a selection of it is read into a `Graph`, and results are written back."""

from neolink.runtime.lazy_names import lazy_names

__all__, __getattr__ = lazy_names(__name__, {"store": ["Neo4j"]})
