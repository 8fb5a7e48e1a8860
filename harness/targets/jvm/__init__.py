"""What the targets that run on a JVM share: finding a JDK, and javac."""
