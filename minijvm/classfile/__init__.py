"""Class files as the JVM specification defines them: model, reader, writer, verifier and listing."""
