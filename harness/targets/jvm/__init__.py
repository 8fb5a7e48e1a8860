"""What the targets that run on a JVM share: finding a JDK, javac, crash reports and the standalone class."""
