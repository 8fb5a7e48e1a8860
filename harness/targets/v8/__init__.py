"""V8's TurboFan as a target, judged by running what it compiles."""
