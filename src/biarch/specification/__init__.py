"""All that a user asked for, as one frozen object."""
