include "shared/width.td"

class Register<int number> {
  int Number = number;
  int Width = RegisterWidth;
}

def R0 : Register<0>;
def R1 : Register<1>;
