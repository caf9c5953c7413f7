"""What users do with the VM: build and run a program, inspect its barriers, watch its heap."""
