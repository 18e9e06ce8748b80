// Keeps the library from being empty until its first source file lands.
