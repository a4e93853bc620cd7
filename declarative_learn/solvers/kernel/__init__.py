"""The SVM dual under a kernel, solved without ever holding the Gram matrix."""
