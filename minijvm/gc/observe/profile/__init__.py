"""`--profile-allocations`: `sites` labels each new object, and `survivors` follows it through the pauses."""
