"""Events in: servers that speak WSO2's protocols and hand what they decode to an `EventSink`."""
