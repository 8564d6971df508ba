-- Each search leaves held entries out of its word counts, and must find them without a pass over the rest.
CREATE INDEX entries_held ON entries (scope) WHERE held;
