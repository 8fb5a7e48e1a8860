"""What all compilers that are judged by running their code share: one loop, and the interface of its drivers."""
