class Opcode<int number> {
  int Number = number;
}

def Add : Opcode<1>;
def Jump : Opcode<2>;
