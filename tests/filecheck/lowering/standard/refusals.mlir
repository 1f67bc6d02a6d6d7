// RUN: xopt %s -p standard --split-input-file --verify-diagnostics

prog.procedure "f" {
  prog.statement {
    // expected-error@+1 {{native code does not cover `prog.intrinsic "unheard_of"` here}}
    prog.intrinsic "unheard_of"
  }
}

// -----

prog.procedure "f" {
  // expected-error@+1 {{native code does not cover this statement}}
  prog.statement <flags = [opaque]>
}

// -----

prog.procedure "f" {
  // expected-error@+1 {{a jump into a construct}}
  prog.jump "goto" <target = "10">
  prog.block {
    prog.label "10"
  }
}

// -----

prog.procedure "host" {
  %x = prog.variable "x" <storage = "local"> : !prog.ref<i32>
  prog.statement {
    // expected-error@+1 {{the C address of an internal procedure whose host is not the main program}}
    %0 = prog.procedure_value "guest" : !prog.address
  }
  prog.procedure "guest" {
    prog.statement {
      %1 = prog.load(%x) : i32
    }
  }
}
