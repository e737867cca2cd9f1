import IDL
