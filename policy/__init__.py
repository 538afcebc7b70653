"""Who may do what, and where: the caller, the operation type, roles, residency, screening and audit."""
